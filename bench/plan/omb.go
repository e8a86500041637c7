package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"ackbench/bench/config"
)

// ImportOMB returns the plan that is equivalent to a workload file and a driver file of the OpenMessaging Benchmark.
// Its last comments list what it could not carry over.
func ImportOMB(workloadPath, driverPath string) (*Draft, error) {
	var files []*ombFile
	for _, path := range []string{workloadPath, driverPath} {
		data, err := readYAMLFile(path, "an OpenMessaging Benchmark file")
		if err != nil {
			return nil, err
		}
		file, err := parseOMBFile(path, data)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return convertOMB(files[0], files[1])
}

// An ombImport is one conversion in progress.
type ombImport struct {
	workload, driver *ombFile
	draft            *Draft
	differences      []string
	// bufferMemory is that of one producer.
	bufferMemory int
}

func convertOMB(workload, driver *ombFile) (*Draft, error) {
	if workload.has("driverClass") {
		return nil, fmt.Errorf("%s is a driver file: give the workload file first, and the driver file second", workload.name)
	}
	m := &ombImport{workload: workload, driver: driver, draft: &Draft{}}
	m.draft.AddComment("Written by ackbench import omb. To run it: ackbench run --plan THIS_FILE")
	m.draft.AddComment("The run uses a local cluster unless -b or --command-config names another.")
	if name := workload.readNode("name"); name != nil && name.Value != "" && !config.LooksSecret("", name.Value) {
		m.draft.Set("title", name.Value)
	}
	if err := m.convertDriver(); err != nil {
		return nil, err
	}
	if m.convertWorkload(); workload.err != nil {
		return nil, workload.err
	}
	if err := m.draft.Validate(); err != nil {
		return nil, fmt.Errorf("ackbench cannot run the equivalent plan: %w", err)
	}
	for _, file := range []*ombFile{workload, driver} {
		for _, key := range slices.Sorted(maps.Keys(file.unread)) {
			m.addDifference("%.60s: ackbench has no equivalent.", key)
		}
	}
	if len(m.differences) > 0 {
		m.draft.AddComment("Not carried over:")
	}
	for _, difference := range m.differences {
		m.draft.AddComment("- %s", difference)
	}
	return m.draft, nil
}

func (m *ombImport) addDifference(format string, values ...any) {
	if difference := fmt.Sprintf(format, values...); !slices.Contains(m.differences, difference) {
		m.differences = append(m.differences, difference)
	}
}

// An ombFile is a YAML mapping. Its readers return the zero value for an absent key, and keep the first error in err.
// No error contains a value, which may be secret.
type ombFile struct {
	planFile
	// unread has the keys that have not been read yet.
	unread map[string]*yaml.Node
	err    error
}

func parseOMBFile(name string, data []byte) (*ombFile, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("%s is not valid YAML: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
	} else if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not an OpenMessaging Benchmark file, which has lines like 'topics: 1'", name)
	}
	return &ombFile{planFile: planFile{name: name}, unread: indexMapping(document.Content[0])}, nil
}

// indexMapping omits null values. The last of a repeated key is used, as in the OpenMessaging Benchmark.
func indexMapping(mapping *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if value := resolveAlias(pair[1]); !isNull(value) {
			values[pair[0].Value] = value
		}
	}
	return values
}

func (f *ombFile) has(key string) bool { return f.unread[key] != nil }

func (f *ombFile) readNode(key string) *yaml.Node {
	defer delete(f.unread, key)
	return f.unread[key]
}

// fail records an error at node, or in the whole file if node is nil.
func (f *ombFile) fail(node *yaml.Node, format string, values ...any) {
	position := f.name + ": "
	if node != nil {
		position = f.formatPosition(node)
	}
	if f.err == nil {
		f.err = fmt.Errorf("%s%s", position, fmt.Sprintf(format, values...))
	}
}

// listItems returns the children of node, which must be of the given kind. shape describes that kind in an error.
func (f *ombFile) listItems(key string, node *yaml.Node, kind yaml.Kind, shape string) (items []*yaml.Node) {
	if node == nil {
		return nil
	} else if node.Kind != kind {
		f.fail(node, "%s must be %s", key, shape)
		return nil
	}
	for _, item := range node.Content {
		items = append(items, resolveAlias(item))
	}
	return items
}

func (f *ombFile) readText(key string) string {
	node := f.readNode(key)
	if f.listItems(key, node, yaml.ScalarNode, "text, without a {{ }} placeholder"); node == nil {
		return ""
	}
	return node.Value
}

func (f *ombFile) parseNumber(key string, node *yaml.Node) float64 {
	const maxValue = 1 << 31
	if node == nil {
		return 0
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(node.Value), "_", ""), 64)
	if isInRange := n >= 0 && n < maxValue; err != nil || !isInRange {
		f.fail(node, "%s must be a number from 0 to %d, without separators or a {{ }} placeholder", key, maxValue-1)
		return 0
	}
	return n
}

func (f *ombFile) parseCount(key string, node *yaml.Node) int {
	n := f.parseNumber(key, node)
	if n != float64(int(n)) {
		f.fail(node, "%s must be a whole number", key)
	}
	return int(n)
}

func (f *ombFile) readNumber(key string) float64 { return f.parseNumber(key, f.readNode(key)) }
func (f *ombFile) readCount(key string) int      { return f.parseCount(key, f.readNode(key)) }

func (f *ombFile) readBool(key string) bool {
	node := f.readNode(key)
	if node == nil {
		return false
	}
	isSet, err := boolType.parse(node.Value)
	if err != nil {
		f.fail(node, "%s must be true or false", key)
	}
	return isSet
}
