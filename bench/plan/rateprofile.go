package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"ackbench/bench/config"
)

const (
	rateProfileFlag     = "rate-profile"
	profileDurationFlag = "profile-duration"
	noProfile           = "none"
)

var (
	// pointsPrefix distinguishes points from a path, which may contain a colon too.
	pointsPrefix = regexp.MustCompile(`^\s*-?[\d.]+[\w.µ ]*:`)

	hasRateProfile = condition{"with --" + rateProfileFlag, func(s *config.Settings) bool { return s.HasRateProfile() }}
)

// newRateProfileField returns the field of --rate-profile. A value's text lists every point, so that a saved plan needs
// no file. A row has the short form, because that is its label in every table.
func newRateProfileField() field[config.Settings] {
	f := valueType[config.RateProfile]{
		parse: func(text string) (config.RateProfile, error) {
			switch {
			case normalize(text) == noProfile:
				return nil, nil
			case pointsPrefix.MatchString(text):
				return config.ParseRateProfile(text)
			}
			return readProfileFile(text)
		},
		format: func(p config.RateProfile) string {
			if len(p) == 0 {
				return noProfile
			}
			return p.String()
		},
		valueSyntax: valueSyntax{placeholder: "POINTS|FILE", listValues: listProfiles},
	}.bind(func(s *config.Settings) *config.RateProfile { return &s.RateProfile })
	formatPoints := f.format
	f.format = func(s *config.Settings) string {
		const maxLabelLength = 48
		text := formatPoints(s)
		if len(text) <= maxLabelLength {
			return text
		}
		digest := sha256.Sum256([]byte(text))
		return fmt.Sprintf("%d points (%x)", len(s.RateProfile), digest[:4])
	}
	return f
}

// listProfiles returns one profile for each text of e, unless those are the points of one, as in YAML's [0s:1k, 9s:2k].
func listProfiles(e entry) []string {
	if !slices.ContainsFunc(e.texts, func(text string) bool { return !pointsPrefix.MatchString(text) || strings.Contains(text, ",") }) {
		return []string{strings.Join(e.texts, ",")}
	}
	texts := slices.Clone(e.texts)
	for i, text := range texts {
		if text != "" && !pointsPrefix.MatchString(text) {
			texts[i] = e.resolvePath(text)
		}
	}
	return texts
}

// applyProfileDefaults makes each trial replay its profile once, at the profile's own rates. It follows applyFaultDefaults.
func (p *Plan) applyProfileDefaults() error {
	profile, compression := p.getDimension(rateProfileFlag), p.getDimension(profileDurationFlag)
	var longest time.Duration
	for _, s := range profile.listSettings() {
		for _, v := range compression.values {
			v.assign(&s)
			longest = max(longest, s.GetProfileDuration())
		}
	}
	if longest == 0 {
		return nil
	}
	if p.NumRecords > 0 {
		return fmt.Errorf("--%s schedules records by time: leave out %s", rateProfileFlag, p.merged["num-records"].location)
	}
	earlierNoteCount := len(p.Notes)
	defer func() { p.profileNotes = slices.Clone(p.Notes[earlierNoteCount:]) }()
	switch rate := p.getDimension("rate"); {
	case rate.origin == fromDefault:
		rate.setValue("max")
	case rate.formatList() != "max":
		p.addNote("%s scales --%s, so that its peak is that rate.", p.merged["rate"].location, rateProfileFlag)
	}
	if p.merged["repeat"].origin == fromDefault {
		p.Repeat = 1
	}
	switch duration := p.merged["duration"]; {
	case duration.origin >= max(profile.origin, compression.origin):
		if p.Duration < longest {
			p.addNote("%s ends each trial before its profile ends at %v: --%s compresses the whole profile.", duration.location, longest, profileDurationFlag)
		}
	case longest > config.MaxProfileDuration:
		return errors.New("--" + rateProfileFlag + " lasts more than 30d, the limit of a trial: compress it, as with --" + profileDurationFlag + " 10m")
	case len(p.listRequestedFaults()) > 0: // the trial must also cover the recovery
		p.Duration = max(p.Duration, longest)
	default:
		if p.Duration = longest; longest > time.Hour && compression.origin == fromDefault {
			p.addNote("Each trial lasts %v, as --%s does: to replay it faster, add --%s 10m.", longest, rateProfileFlag, profileDurationFlag)
		}
	}
	return nil
}

// RevertProfileDefaults restores --duration and --repeat, for a command that does not replay the profile.
func (p *Plan) RevertProfileDefaults() {
	if !hasRateProfile.matchesAny(p.rows) {
		return
	}
	for _, name := range []string{"duration", "repeat"} {
		o, _ := findOption(name)
		v, _ := o.parseEntry(p.getEntry(name, o.defaultValue)) // readOptions has accepted it
		v.assign(&p.Options)
	}
	p.Notes = slices.DeleteFunc(p.Notes, func(note string) bool { return slices.Contains(p.profileNotes, note) })
}
