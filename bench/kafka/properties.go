package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ackbench/bench/config"
	"ackbench/bench/plan"
)

// maxFileBytes limits a properties file and each file that it refers to. A system CA bundle is about 300 kB.
const maxFileBytes = 4 << 20

// Properties are the settings of a Java or librdkafka client. The zero value is empty.
type Properties struct {
	// entries is a closure so that no fmt verb can print a secret, however deeply it is nested.
	entries func() map[string]string
	// dir is the directory of the properties file, or empty.
	dir string
}

var (
	// lineEndPattern includes trailing spaces, which would otherwise disable a line-continuation backslash.
	lineEndPattern = regexp.MustCompile(`[ \t]*(\r\n?|\n|$)`)
	// librdkafkaLinePattern matches settings that only librdkafka has, in which a backslash is not an escape character.
	librdkafkaLinePattern = regexp.MustCompile(`(?m)^[ \t]*(sasl\.(username|password|oauthbearer\.client\.secret)|ssl\.(ca|certificate|key)\.location)[ \t]*=.*`)
	lineNumberPattern     = regexp.MustCompile(`^properties: Line (\d+)`)
	inlineKeyPattern      = regexp.MustCompile(`^[A-Za-z0-9+/=\s]{150,}$`)
	placeholderPattern    = regexp.MustCompile(`^(<.+>|\{\{.+\}\}|\$\{.+\})$`)
)

// ReadProperties reads a client properties file in UTF-8 or, with a byte-order mark, UTF-16.
func ReadProperties(path string) (Properties, error) {
	text, err := readText(path)
	if err != nil {
		return Properties{}, fmt.Errorf("cannot read the connection file %s: %w", path, err)
	}
	if start := strings.TrimSpace(text); strings.Contains(text, "\x00") || strings.HasPrefix(start, "-----BEGIN") ||
		strings.HasPrefix(start, "{") || strings.HasPrefix(start, jaasSection) {
		return Properties{}, fmt.Errorf("%s is not a properties file: --command-config takes lines of key=value in UTF-8, which may name key stores", path)
	}
	text = librdkafkaLinePattern.ReplaceAllStringFunc(text, func(line string) string { return strings.ReplaceAll(line, `\`, `\\`) })
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(text + "\n"))
	if err != nil { // err may quote a line that contains a secret
		location := path
		if match := lineNumberPattern.FindStringSubmatch(err.Error()); match != nil {
			location += " near line " + match[1]
		}
		return Properties{}, fmt.Errorf(`cannot read %s: write each setting as key=value, and each backslash in a value as \\`, location)
	}
	p := Properties{dir: filepath.Dir(path)}.With(parsed.Map())
	for key, value := range p.all() {
		if connectionKeyPattern.MatchString(key) && strings.ContainsRune(value, '\uFFFD') {
			return Properties{}, fmt.Errorf("%s: the value of %s is not in UTF-8: save the file as UTF-8", path, key)
		}
	}
	return p, nil
}

// Validate rejects misspelt keys, keys in a framework's format, and empty values that would select a default.
func (p Properties) Validate() error { return plan.CheckProperties(p.all()) }

// With returns p with the overrides applied.
func (p Properties) With(overrides map[string]string) Properties {
	merged := map[string]string{}
	maps.Copy(merged, p.all())
	for key, value := range overrides {
		merged[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	p.entries = func() map[string]string { return merged }
	return p
}

func (p Properties) all() map[string]string {
	if p.entries == nil {
		return nil
	}
	return p.entries()
}

// clientPrefixes are in order of precedence. All clients share the connection settings, so a prefixed key applies only
// if the unprefixed key is absent.
var clientPrefixes = []string{"", "producer.", "consumer.", "admin."}

func (p Properties) lookup(key string) (value string, ok bool) {
	for _, prefix := range clientPrefixes {
		if value, ok = p.all()[prefix+key]; ok {
			break
		}
	}
	return value, ok
}

// getRaw returns the first non-empty value among keys, including any quotes.
func (p Properties) getRaw(keys ...string) (value string) {
	for _, key := range keys {
		found, _ := p.lookup(key)
		value = cmp.Or(value, found)
	}
	return value
}

// get is getRaw without the quotes that users put around a name or a path.
func (p Properties) get(keys ...string) string {
	return trimQuotes(p.getRaw(keys...))
}

func trimQuotes(value string) string { return strings.TrimSpace(strings.Trim(value, `"'`)) }

// resolvePath resolves name against the working directory, as Kafka's tools do, or, if it does not exist there, against
// the directory of the properties file.
func (p Properties) resolvePath(name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		return filepath.Join(home, name[2:])
	}
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}

// readReferencedFile reads the file name, which is the value of the setting key.
func (p Properties) readReferencedFile(key, name string) ([]byte, error) {
	if placeholderPattern.MatchString(name) {
		return nil, newPlaceholderError(key)
	}
	data, err := readFile(p.resolvePath(name))
	switch {
	case err == nil:
		return data, nil
	// name may be an inline private key or, after a trailing backslash, include the next line's password.
	case inlineKeyPattern.MatchString(name), config.LooksSecret("", name):
		return nil, fmt.Errorf("%s must name a file and hold nothing else", key)
	case errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, `/\`) && strings.Contains(name, ":"):
		return nil, fmt.Errorf(`%s: cannot find %q: write each backslash in a path as \\ or /`, key, name)
	}
	return nil, fmt.Errorf("%s: cannot read %q: %w", key, p.resolvePath(name), err)
}

func newPlaceholderError(name string) error {
	return fmt.Errorf("%s is still a placeholder: write the real value, since variables are not expanded", name)
}

// readFile reads at most maxFileBytes. Its errors omit path, which the caller adds.
func readFile(path string) (data []byte, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB, so it is not the right file", maxFileBytes>>20)
	}
	return data, err
}

func readText(path string) (string, error) {
	data, err := readFile(path)
	return decodeText(data), err
}

func decodeText(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // invalid bytes become U+FFFD
	return lineEndPattern.ReplaceAllString(string(text), "\n")
}
