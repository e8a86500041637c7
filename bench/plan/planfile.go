package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"ackbench/bench/config"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxPlanBytes = config.MiB

var builtInPlans = map[string]string{
	"quick":   "{warmup: 1s, duration: 3s, repeat: 3}",
	"publish": "{warmup: 15s, duration: 60s, repeat: 10}",
}

// loadPlan loads the built-in plan or the file that --plan names.
func loadPlan(name string) (layer, error) {
	if text, ok := builtInPlans[normalize(name)]; ok {
		return planFile{name, fromPlan}.parse([]byte(text))
	}
	l, err := readPlan(name, fromPlan)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--plan %s: no such file; name a YAML file, quick or publish", name)
	}
	return l, err
}

func readPlan(file string, from origin) (layer, error) {
	data, err := readYAMLFile(file, "the plan")
	if err != nil {
		return nil, err
	}
	return planFile{file, from}.parse(data)
}

// readYAMLFile returns the file's text in UTF-8. role names the file in an error.
func readYAMLFile(file, role string) ([]byte, error) {
	data, err := readTextFile(file, "a plan", maxPlanBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", role, err)
	}
	// A plan that was copied from a web page has no-break spaces where YAML requires ASCII spaces.
	return bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" ")), nil
}

// readTextFile reads UTF-8 or, with a byte-order mark, UTF-16.
func readTextFile(file, fileKind string, maxBytes int64) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxBytes+1))
	if int64(len(data)) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %s, the limit for %s: is it the right file?", file, config.FormatSize(maxBytes), fileKind)
	}
	return data, err
}

// A planFile converts YAML to a layer. It reads each scalar as text and ignores YAML's types, so that on, true and
// "on" reach the same parser as a flag's value.
type planFile struct {
	name   string
	origin origin
}

func (p planFile) parse(data []byte) (layer, error) {
	root, err := p.decodeSingleDocument(data)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if err := checkOpenMessagingKey(pair[0].Value); err != nil {
			return nil, fmt.Errorf("%s%w", p.formatPosition(pair[0]), err)
		}
	}
	l := layer{}
	for pair := range slices.Chunk(root.Content, 2) {
		name := normalizeKey(pair[0].Value)
		e := entry{origin: p.origin, location: p.formatPosition(pair[0]) + name, dir: filepath.Dir(p.name)}
		switch node := resolveAlias(pair[1]); {
		case name == topicConfigFlag || name == brokerConfigFlag:
			err = p.addConfig(l, name, node, e)
		case name == clustersKey:
			err = p.addClusters(l, node, e)
		case name == streamsKey:
			err = p.addStreams(l, node, e)
		case slices.Contains(listSettingNames(), name):
			err = p.addSetting(l, name, node, e)
		default:
			err = errors.New(p.formatPosition(pair[0]) + describeUnknownKey(name))
		}
		if err != nil {
			return nil, err
		}
	}
	return l, l.expandClusterAxis()
}

func normalizeKey(key string) string {
	return strings.ReplaceAll(strings.TrimLeft(normalize(key), "-"), "_", "-")
}

func (p planFile) formatPosition(node *yaml.Node) string {
	return fmt.Sprintf("%s:%d: ", p.name, node.Line)
}

func (p planFile) decodeSingleDocument(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s is empty: write lines like 'linger: [0, 5ms]'", p.name)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s is not valid YAML: %s", p.name, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		switch node := document.Content[0]; {
		case isNull(node):
		case root != nil:
			return nil, errors.New(p.formatPosition(node) + "a second plan begins here: keep one in each file")
		case node.Kind != yaml.MappingNode:
			return nil, errors.New(p.formatPosition(node) + "a plan is lines like 'linger: [0, 5ms]', with a space after the colon")
		default:
			root = node
		}
	}
}

func (p planFile) addSetting(l layer, name string, node *yaml.Node, e entry) (err error) {
	o, isOption := findOption(name)
	if isNull(node) && (name == "title" || name == "note") {
		return nil
	}
	if e.texts, err = readScalars(node, e); err != nil {
		return err
	}
	if isOption && !o.isList && len(e.texts) > 1 {
		return fmt.Errorf("%s takes one value, since it is not an axis", e.location)
	}
	return l.addOnce(name, e)
}

// addConfig accepts a mapping, or key=value strings as on the command line.
func (p planFile) addConfig(l layer, flag string, node *yaml.Node, e entry) error {
	add := func(key string, e entry) error {
		name, e, err := newConfigEntry(flag, key, e)
		if err != nil {
			return err
		}
		return l.addOnce(name, e)
	}
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		pairs, err := readScalars(node, e)
		for i := 0; err == nil && i < len(pairs); i++ {
			key, text := cutPair(pairs[i])
			e.texts = []string{text}
			err = add(key, e)
		}
		return err
	}
	for pair := range slices.Chunk(node.Content, 2) {
		var err error
		e.location = p.formatPosition(pair[0]) + flag
		if e.texts, err = readScalars(resolveAlias(pair[1]), e); err != nil {
			return err
		}
		if err := add(pair[0].Value, e); err != nil {
			return err
		}
	}
	return nil
}

func (l layer) addOnce(name string, e entry) error {
	if first, ok := l[name]; ok {
		return fmt.Errorf("%s is set twice (first at %s): keep one, with a list for several values", e.location, first.location)
	}
	l[name] = e
	return nil
}

// readScalars returns the text of a scalar, or of each item of a sequence. Numbers separated by only a comma stay in
// one text, so that checkSeparators sees [16,384] and [2,5k] as it does on the command line.
func readScalars(node *yaml.Node, e entry) ([]string, error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	var texts []string
	for i, written := range items {
		item := resolveAlias(written)
		if item.Kind != yaml.ScalarNode || isNull(item) {
			return nil, fmt.Errorf("%s needs a value, or a list of values like [a, b]", e.location)
		}
		if i > 0 && areAdjacent(items[i-1], written) && item.Style == 0 && numberStart.MatchString(item.Value) {
			texts[len(texts)-1] += "," + item.Value
		} else {
			texts = append(texts, item.Value)
		}
	}
	return texts, nil
}

func areAdjacent(left, right *yaml.Node) bool {
	return left.Line == right.Line && right.Column == left.Column+utf8.RuneCountInString(left.Value)+1
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func describeUnknownKey(name string) string {
	name, _, _ = strings.Cut(name, "=") // a property that was pasted in may be followed by a secret
	if slices.Contains(propertyFlags, name) {
		return name + " may contain secrets, so a plan cannot set it: put the properties in a file and name it as command-config"
	}
	if name == brokerMetricsFlag {
		return "a plan cannot name a metrics endpoint, whose URL may contain secrets: type --" + name
	}
	if name == faultCommandFlag || name == healCommandFlag {
		return "a plan cannot run a command: to confirm, type --" + name
	}
	if err := CheckOtherToolFlag(name); err != nil {
		return fmt.Sprintf("unknown key %q: %v", name, err)
	}
	nearest := FindNearestName(name, append(listSettingNames(), topicConfigFlag, brokerConfigFlag, streamsKey))
	if i := slices.IndexFunc(axes, func(a axis) bool { return slices.Contains(a.propertyKeys, name) }); i >= 0 {
		nearest = axes[i].name
	}
	if i := slices.IndexFunc(aliases, func(a alias) bool { return a.name == name && a.target != "" }); i >= 0 {
		nearest = aliases[i].target
	}
	if nearest == "" {
		return fmt.Sprintf("unknown key %.60q: a plan's keys are the flags that say what to measure", name)
	}
	return fmt.Sprintf("unknown key %.60q: did you mean %s?", name, nearest)
}
