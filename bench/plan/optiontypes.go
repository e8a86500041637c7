package plan

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// textPattern is a regular expression with a length limit. As a repetition count in the expression, a limit of 200
// would compile to a megabyte.
type textPattern struct {
	regexp    *regexp.Regexp
	maxLength int
}

func newTextPattern(pattern string, maxLength int) textPattern {
	return textPattern{regexp.MustCompile(pattern), maxLength}
}

func (p textPattern) matches(text string) bool {
	return utf8.RuneCountInString(text) <= p.maxLength && p.regexp.MatchString(text)
}

func patternType(placeholder string, pattern textPattern, hint string) valueType[string] {
	return validatedType(placeholder, func(text string) error {
		if !pattern.matches(text) {
			return errors.New(hint)
		}
		return nil
	})
}

// switchType is a boolean whose flag takes no value.
func switchType() valueType[bool] {
	t := boolType
	t.valueSyntax = valueSyntax{}
	return t
}

// socketBufferType accepts Java's -1 and librdkafka's 0 for the operating system's default.
func socketBufferType() valueType[int] { return withZeroKeyword("-1", sizeType(0, math.MaxInt32)) }

var (
	idPrefixType = patternType("TEXT", newTextPattern(`^\PC+$`, 200), "write from 1 to 200 printable characters")

	sloType = validatedType("TARGET", func(text string) error {
		if _, err := result.ParseSLO(text); err != nil {
			return errors.New("write a target like 'p99<50ms' or 'ack.p99<10ms,e2e.p99.9<1s'")
		}
		return nil
	})

	delimiterType = validatedType("REGEXP", func(text string) error {
		if pattern, err := regexp.Compile(text); err != nil || pattern.MatchString("") {
			return errors.New(`write a regular expression that matches at least one character, like , or \|`)
		}
		return nil
	})

	addressesType = valueType[[]string]{
		parse: func(text string) ([]string, error) {
			list := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
			if len(list) == 0 || strings.Contains(text, "@") {
				return nil, errors.New("write host:port, with commas between several and no credentials")
			}
			return list, nil
		},
		format:      func(list []string) string { return strings.Join(list, ",") },
		valueSyntax: valueSyntax{placeholder: "HOST:PORT"},
	}

	maxRateType = valueType[config.Rate]{
		parse: func(text string) (config.Rate, error) {
			r, err := config.ParseRate(text)
			if r.PeakFraction > 0 {
				err = errors.New("a cap cannot be a percentage: write records/s or bytes/s, like 50k or 20MB/s")
			}
			return r, err
		},
		format:      config.Rate.String,
		valueSyntax: valueSyntax{placeholder: "RATE"},
	}

	recordRateType = valueType[float64]{
		parse: func(text string) (float64, error) {
			r, err := config.ParseRate(text)
			if err != nil || r.Records == 0 {
				err = errors.New("write records/s, like 200k")
			}
			return r.Records, err
		},
		format:      func(records float64) string { return config.Rate{Records: records}.String() },
		valueSyntax: valueSyntax{placeholder: "RATE"},
	}
)
