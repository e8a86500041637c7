package plan

import (
	"errors"
	"fmt"
	"slices"

	"ackbench/bench/config"
)

func (p *Plan) hasPayloadFile() bool { return p.getDimension("payload-file").formatList() != noFile }

// resolvePayload checks the payload settings against each other, and sets the PayloadFormat that they imply.
func (p *Plan) resolvePayload() error {
	format, hasFormat := p.merged["payload-format"]
	if !p.hasPayloadFile() {
		isOverridden := slices.ContainsFunc([]string{"payload-file", "payload-monotonic", "record-size", "compressibility"},
			func(name string) bool { return p.merged[name].origin > format.origin })
		if p.PayloadFormat != "" && format.origin >= fromPlan && !isOverridden {
			return fmt.Errorf("%s applies only to a payload file: add --payload-file FILE", format.location)
		}
		p.PayloadFormat = ""
		return nil
	}
	switch {
	case p.PayloadMonotonic:
		return errors.New("--payload-monotonic and --payload-file both set the payload: give one")
	case p.PayloadDelimiter != "" && p.PayloadFormat != "" && p.PayloadFormat != config.PayloadLines:
		return fmt.Errorf("%s applies only to the payload format lines, and %s is %s: give one",
			p.merged["payload-delimiter"].location, format.location, p.PayloadFormat)
	case p.PayloadFormat == "" && p.merged.has("payload-delimiter"),
		// A saved plan without the key comes from a version that split every payload file into lines.
		!hasFormat && p.merged["payload-file"].origin == fromSavedRun:
		p.PayloadFormat = config.PayloadLines
	}
	return nil
}
