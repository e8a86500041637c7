package plan

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// An axis is one setting of a trial. Its flag, plan key, saved value and label are derived from this declaration.
type axis struct {
	name, label, help, group string
	// defaultValue is in flag syntax, and may be a list.
	defaultValue string
	// applies may read only the axes that are declared before this one.
	applies condition
	// isOptional marks an axis that earlier releases lack. A row at its defaultValue does not save it, and so keeps its key.
	isOptional bool
	// propertyKeys are the equivalent Java and librdkafka properties, in order of precedence.
	propertyKeys []string
	field[config.Settings]
}

// fillDefaultValues gives each axis without a defaultValue its value in config.Defaults.
func fillDefaultValues(axes []axis) []axis {
	defaults := config.Defaults()
	for i, a := range axes {
		axes[i].defaultValue = cmp.Or(a.defaultValue, a.format(&defaults))
	}
	return axes
}

func findAxis(name string) (axis, bool) {
	i := slices.IndexFunc(axes, func(a axis) bool { return a.name == name })
	if i < 0 {
		return axis{}, false
	}
	return axes[i], true
}

// parseList parses the values of e in order and removes duplicates.
func (a axis) parseList(e entry) ([]value[config.Settings], error) {
	var values []value[config.Settings]
	seen := map[string]bool{}
	if a.listValues != nil {
		e.texts = a.listValues(e)
	}
	for _, text := range e.texts {
		items, err := a.split(text, e)
		if err != nil {
			return nil, e.wrapError(text, err)
		}
		for _, item := range items {
			item = strings.TrimSpace(item)
			if item == "" {
				return nil, e.wrapError(text, errors.New("a value is missing"))
			}
			if a.isPath {
				item = e.resolvePath(item)
			}
			v, err := a.parse(item)
			if err != nil {
				return nil, e.wrapError(item, err)
			}
			if !seen[v.text] {
				seen[v.text], values = true, append(values, v)
			}
		}
	}
	return values, nil
}

func (a axis) split(text string, e entry) ([]string, error) {
	switch {
	case e.isSecret, a.listValues != nil:
		return []string{text}, nil
	case a.isPath:
		if _, err := os.Stat(e.resolvePath(text)); err == nil { // a file name may contain a comma
			return []string{text}, nil
		}
		return splitList(text), nil
	case !strings.HasPrefix(a.name, topicConfigPrefix): // in --topic-config, brackets enclose a single value
		text = trimBrackets(text)
	}
	items := splitList(text)
	return items, a.checkSeparators(items)
}

// redacted replaces a value that may be secret.
const redacted = "(hidden)"

// Each key of these two flags is a setting of its own, named prefix + key.
const (
	topicConfigFlag    = "topic-config"
	brokerConfigFlag   = "broker-config"
	topicConfigPrefix  = topicConfigFlag + ":"
	brokerConfigPrefix = brokerConfigFlag + ":"
)

// newTopicConfigAxis returns the axis for one key of --topic-config.
func newTopicConfigAxis(key string) axis {
	formatValue := func(text string) string {
		switch {
		case config.LooksSecret(key, text):
			return redacted
		case strings.Contains(text, ",") || text == "":
			return "[" + text + "]"
		}
		return text
	}
	a := axis{
		name: topicConfigPrefix + key, label: key, group: groupTopic, applies: createsTopics,
		field: field[config.Settings]{
			parse: func(item string) (value[config.Settings], error) {
				text := trimBrackets(item)
				if text == item && strings.Contains(text, "=") && !config.LooksSecret(key, text) {
					return value[config.Settings]{}, errors.New("give each key its own --topic-config, or put one whole value in [brackets]")
				}
				return value[config.Settings]{formatValue(text), func(s *config.Settings) {
					settings := map[string]string{} // rows that differ here must not share a map
					maps.Copy(settings, s.TopicConfig)
					settings[key], s.TopicConfig = text, settings
				}}, nil
			},
			format: func(s *config.Settings) string { return formatValue(s.TopicConfig[key]) },
			toNumber: func(s *config.Settings) (float64, bool) {
				n, err := strconv.ParseFloat(formatValue(s.TopicConfig[key]), 64)
				return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
			},
		},
	}
	switch {
	case strings.HasSuffix(key, ".bytes"):
		a.unit = "bytes"
	case strings.HasSuffix(key, ".ms"):
		a.unit = "ms"
	}
	return a
}

// getBaseSettings returns the values that a row has for the axes that do not apply to it.
var getBaseSettings = sync.OnceValue(func() config.Settings {
	s := config.Defaults()
	for _, a := range axes {
		if v, err := a.parse(a.defaultValue); err == nil { // a list fails to parse, and leaves config's default
			v.assign(&s)
		}
	}
	return s
})

// resolveAuto replaces auto by concrete values. It leaves the topic settings unresolved if brokerCount is 0.
func resolveAuto(s config.Settings, brokerCount int) config.Settings {
	if s.HasRateProfile() && s.Rate.IsMax() {
		s.Rate = s.RateProfile.FindPeak()
	}
	if s.Isolation == "" {
		s.Isolation = config.ReadUncommitted
		if s.Transactions {
			s.Isolation = config.ReadCommitted
		}
	}
	if brokerCount == 0 || s.ExistingTopic {
		return s
	}
	s.Partitions = cmp.Or(s.Partitions, max(brokerCount, 3))
	s.ReplicationFactor = cmp.Or(s.ReplicationFactor, min(brokerCount, 3))
	s.MinInSyncReplicas = cmp.Or(s.MinInSyncReplicas, min(s.ReplicationFactor, 2))
	return s
}

// listApplicableAxes returns the axes that apply to s, including one per key of TopicConfig.
func listApplicableAxes(s *config.Settings) []axis {
	applicable := slices.DeleteFunc(slices.Clone(axes), func(a axis) bool { return !a.applies.matches(s) })
	for key := range s.TopicConfig {
		applicable = append(applicable, newTopicConfigAxis(key))
	}
	return applicable
}

// FormatSettings returns the canonical value of each axis that applies to s.
func FormatSettings(s config.Settings) result.Settings {
	saved := result.Settings{}
	for _, a := range listApplicableAxes(&s) {
		if text := a.format(&s); !a.isOptional || text != a.defaultValue {
			saved[a.name] = text
		}
	}
	if s.Stream.Name != "" {
		saved[result.StreamAxis] = s.Stream.Name
		maps.Copy(saved, s.Stream.OtherSettings)
	}
	return saved
}

// ListQuantities returns the numeric value of each applicable axis that has one, in its result.Axis.Unit.
func ListQuantities(s config.Settings) map[string]float64 {
	numbers := map[string]float64{}
	for _, a := range listApplicableAxes(&s) {
		if n, ok := a.toNumber(&s); ok {
			numbers[a.name] = n
		}
	}
	return numbers
}
