package local

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var errPortInUse = errors.New("its port is in use by another process")

// tailBuffer copies a process's output to logFile and keeps the end of it in memory, where a full disk does not affect
// it.
type tailBuffer struct {
	logFile io.Writer
	mu      sync.Mutex
	data    []byte
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	const retainedBytes = 64 << 10
	_, _ = t.logFile.Write(p) // a write error must not affect the server
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*retainedBytes {
		t.data = slices.Delete(t.data, 0, len(t.data)-retainedBytes)
	}
	return len(p), nil
}

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}

// newFailureError returns an error with the node's name, description and the cause from the process's output.
func (n *Node) newFailureError(description string) error {
	p := n.currentProcess()
	output := p.output.String()
	if strings.Contains(output, "Socket server failed to bind") {
		return fmt.Errorf("%s %s: %w; try again", n.name(), description, errPortInUse)
	}
	// The output of a process that was killed by a signal does not contain the cause.
	if !p.isRunning() && !p.exitState.Exited() {
		return fmt.Errorf("%s %s: another process killed it; check that the machine has enough memory", n.name(), description)
	}
	settings := n.cluster.config.Settings
	message := fmt.Sprintf("%s %s", n.name(), description)
	if cause := extractCause(output); cause != "" {
		message += ": " + redactSecrets(cause, settings)
	}
	if len(settings) > 0 && !p.hasServed.Load() {
		message += "; check the broker settings"
	}
	return errors.New(message)
}

var exceptionLinePattern = regexp.MustCompile(`^(?:Caused by: |Exception in thread "[^"]*" )?(?:[\w$]+\.)+(\w*(?:Exception|Error): .+)`)

// extractCause returns the root cause of the last exception in output, or else the last ERROR message, or else the last
// line.
func extractCause(output string) string {
	var exception, logged, last string
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \r\n")
		if match := exceptionLinePattern.FindStringSubmatch(line); match != nil {
			exception = match[1]
		} else if _, message, ok := strings.Cut(line, " ERROR "); ok {
			logged = message
		} else if line != "" && line[0] != '\t' {
			last = line
		}
	}
	return cmp.Or(exception, logged, last)
}

var (
	secretSettingPattern = regexp.MustCompile(`(?i)password|secret|jaas|credential|token$|key$`)
	tokenPattern         = regexp.MustCompile(`[^\s"'=;]+`)
)

// redactSecrets replaces each token of each secret setting in text, because Kafka quotes the token that it cannot
// parse.
func redactSecrets(text string, settings map[string]string) string {
	var secrets []string
	for name, value := range settings {
		if secretSettingPattern.MatchString(name) {
			secrets = append(secrets, tokenPattern.FindAllString(value, -1)...)
		}
	}
	// Replace the longest first, or a secret that starts with another would be only partly redacted.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[hidden]")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
