package kafka

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
)

// secretSet holds the passwords and tokens in use, to redact them from the messages of brokers and libraries. The
// values are captured in closures, which no fmt verb can print.
type secretSet struct {
	add    func(values ...string)
	redact func(text string) string
}

func newSecretSet() secretSet {
	var mu sync.Mutex
	known := map[string]bool{}
	return secretSet{
		add: func(values ...string) {
			mu.Lock()
			defer mu.Unlock()
			for _, value := range values {
				if value != "" {
					known[value] = true
				}
			}
		},
		redact: func(text string) string {
			mu.Lock()
			defer mu.Unlock()
			var found []string
			for value := range known {
				if strings.Contains(text, value) {
					found = append(found, value)
				}
			}
			// Replace the longest first, or a secret that contains another would be only partly redacted.
			slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
			for _, value := range found {
				text = strings.ReplaceAll(text, value, "[hidden]")
			}
			return text
		},
	}
}

// Redact removes d's passwords and tokens from an error that another client, such as a consumer, received from a
// broker.
func (d *Dialer) Redact(err error) error {
	if err == nil {
		return nil
	}
	if text := d.secrets.redact(err.Error()); text != err.Error() {
		return redactedError{text: text, is: func(target error) bool { return errors.Is(err, target) }}
	}
	return err
}

// redactedError matches the same errors.Is targets as the original error, but does not expose it through Unwrap.
type redactedError struct {
	text string
	is   func(error) bool
}

func (e redactedError) Error() string { return e.text }

func (e redactedError) Is(target error) bool { return e.is(target) }
