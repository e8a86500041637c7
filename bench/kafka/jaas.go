package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// jaasSection is the section of a JAAS file that Kafka's clients read.
const jaasSection = "KafkaClient"

// jaasEntry is a login module and its options: Module required key="value" ...;
type jaasEntry struct {
	module  string
	options map[string]string
}

const jaasQuotedString = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	jaasWhitespacePattern = regexp.MustCompile(`(?s)^(?:[\s\p{Zs}]|//[^\n]*|/\*.*?\*/)*`)
	jaasModulePattern     = regexp.MustCompile(`^([\w.$]+)[\s\p{Zs}]*?(?i:required|requisite|sufficient|optional)`)
	jaasOptionPattern     = regexp.MustCompile(`(?s)^([\w.$-]+)\s*=\s*(` + jaasQuotedString + `|[^\s;"'“”‘’][^\s;"']*)`)
	jaasEndPattern        = regexp.MustCompile(`^(?:[;}]|$)`)
	jaasEscapePattern     = regexp.MustCompile(`(?s)\\.`)
	// jaasSectionPattern finds the KafkaClient section. Its other alternatives skip comments and quoted values that
	// contain the name.
	jaasSectionPattern    = regexp.MustCompile(`(?s)` + jaasQuotedString + `|//[^\n]*|/\*.*?\*/|\b(` + jaasSection + `)\s*\{`)
	jaasPathOptionPattern = regexp.MustCompile(`-Djava\.security\.auth\.login\.config=+("[^"]+"|\S+)`)
)

// parseJAAS parses the first entry of text. Its errors do not quote text, any part of which may be a secret.
func parseJAAS(text string) (jaasEntry, error) {
	consume := func(pattern *regexp.Regexp) []string {
		text = text[len(jaasWhitespacePattern.FindString(text)):]
		match := pattern.FindStringSubmatch(text)
		if match != nil {
			text = text[len(match[0]):]
		}
		return match
	}
	head := consume(jaasModulePattern)
	if head == nil {
		return jaasEntry{}, errors.New("it must start with a login module's class and the word required")
	}
	entry := jaasEntry{module: head[1], options: map[string]string{}}
	for count := 1; consume(jaasEndPattern) == nil; count++ {
		option := consume(jaasOptionPattern)
		if option == nil {
			return jaasEntry{}, fmt.Errorf(`option %d is not key="value": use straight quotes, in pairs, with spaces between options`, count)
		}
		entry.options[option[1]] = unquoteJAAS(option[2])
	}
	return entry, nil
}

func unquoteJAAS(value string) string {
	if value[0] != '"' && value[0] != '\'' {
		return value
	}
	controls := map[string]string{`\n`: "\n", `\r`: "\r", `\t`: "\t"}
	return jaasEscapePattern.ReplaceAllStringFunc(value[1:len(value)-1], func(escape string) string {
		return cmp.Or(controls[escape], escape[1:])
	})
}

// findClientSection returns the text after the opening brace of a JAAS file's KafkaClient section.
func findClientSection(text string) (string, bool) {
	for _, match := range jaasSectionPattern.FindAllStringSubmatchIndex(text, -1) {
		if match[2] >= 0 {
			return text[match[1]:], true
		}
	}
	return "", false
}

// loadJAASEntry returns the entry from sasl.jaas.config or a JAAS file, or the zero value if there is none.
func (p Properties) loadJAASEntry() (jaasEntry, error) {
	source, text := "sasl.jaas.config", p.getRaw("sasl.jaas.config")
	if len(text) > 1 && strings.ContainsRune(`"'`, rune(text[0])) { // the whole value is quoted, as in a shell
		text = strings.TrimSuffix(text[1:], text[:1])
	}
	if placeholderPattern.MatchString(text) {
		return jaasEntry{}, newPlaceholderError(source)
	}
	if text == "" && p.getRaw("sasl.username", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id") == "" {
		var err error
		if source, text, err = p.findJAASFile(); err != nil {
			return jaasEntry{}, err
		}
	}
	if text == "" {
		return jaasEntry{}, nil
	}
	entry, err := parseJAAS(text)
	return entry, wrapError(err, "cannot read %s", source)
}

// findJAASFile returns the KafkaClient section of the file in java.security.auth.login.config. If that is not set, it
// uses the only JAAS file in the properties file's directory that has such a section.
func (p Properties) findJAASFile() (path, section string, err error) {
	configuredPath := p.get("java.security.auth.login.config")
	if match := jaasPathOptionPattern.FindStringSubmatch(os.Getenv("KAFKA_OPTS")); configuredPath == "" && match != nil {
		configuredPath = strings.Trim(match[1], `"`)
	}
	if configuredPath != "" {
		data, err := p.readReferencedFile("java.security.auth.login.config", configuredPath)
		if err != nil {
			return "", "", err
		}
		section, ok := findClientSection(decodeText(data))
		if !ok {
			return "", "", fmt.Errorf("%s has no %s section: add one, or set sasl.jaas.config", configuredPath, jaasSection)
		}
		return configuredPath, section, nil
	}
	entries, _ := os.ReadDir(p.dir) // empty if p was not read from a file
	for _, file := range entries {
		if matches, _ := filepath.Match("*jaas*.conf", strings.ToLower(file.Name())); !matches {
			continue
		}
		candidate := filepath.Join(p.dir, file.Name())
		text, _ := readText(candidate) // an unreadable file is skipped
		found, ok := findClientSection(text)
		if ok && path != "" {
			return "", "", fmt.Errorf("both %s and %s contain a login module: choose one with java.security.auth.login.config in the connection file", path, candidate)
		} else if ok {
			path, section = candidate, found
		}
	}
	return path, section, nil
}
