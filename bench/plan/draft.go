package plan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// A Draft is a plan file that is being written. The zero value is empty.
type Draft struct {
	settings []draftSetting
	// comments precede the next setting, or end the file.
	comments []string
}

type draftSetting struct {
	name     string
	texts    []string
	comments []string
	// stream is set if name is that of a stream.
	stream *Draft
}

// AddComment adds a line of comment. Its arguments may be untrusted: no character of theirs can end the comment.
func (d *Draft) AddComment(format string, values ...any) {
	d.comments = append(d.comments, strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf(format, values...)))
}

// Set adds a setting with its values in flag syntax. A name such as topic-config:flush.ms is a key of a nested mapping.
func (d *Draft) Set(name string, texts ...string) {
	d.settings, d.comments = append(d.settings, draftSetting{name: name, texts: texts, comments: d.comments}), nil
}

// SetTopicConfig adds a topic setting that has the one value text, which may contain commas.
func (d *Draft) SetTopicConfig(key, text string) {
	if strings.ContainsAny(text, ",=") || text == "" {
		text = "[" + text + "]"
	}
	d.Set(topicConfigPrefix+key, text)
}

// AddStream returns the draft of a new stream's settings.
func (d *Draft) AddStream(name string) *Draft {
	d.Set(streamsKey + ":" + name)
	d.settings[len(d.settings)-1].stream = &Draft{}
	return d.settings[len(d.settings)-1].stream
}

// EncodeYAML returns the plan file.
func (d *Draft) EncodeYAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(d.buildNode()); err != nil {
		return nil, err
	}
	return out.Bytes(), encoder.Close()
}

func newScalarNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToValidUTF8(text, "\uFFFD")}
	if node.ShortTag() == "!!null" || strings.ContainsAny(text, "\n\r") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func formatComments(comments []string) string {
	if len(comments) == 0 {
		return ""
	}
	return "# " + strings.Join(comments, "\n# ")
}

func (d *Draft) buildNode() *yaml.Node {
	root, nested := &yaml.Node{Kind: yaml.MappingNode}, map[string]*yaml.Node{}
	for _, s := range d.settings {
		parent, names := root, strings.Split(s.name, ":")
		for i, name := range names[:len(names)-1] {
			path := strings.Join(names[:i+1], ":")
			if nested[path] == nil {
				nested[path] = &yaml.Node{Kind: yaml.MappingNode}
				parent.Content = append(parent.Content, newScalarNode(name), nested[path])
			}
			parent = nested[path]
		}
		key, values := newScalarNode(names[len(names)-1]), &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, text := range s.texts {
			values.Content = append(values.Content, newScalarNode(text))
		}
		if s.stream != nil {
			values = s.stream.buildNode()
		} else if len(s.texts) == 1 {
			values = values.Content[0]
		}
		key.HeadComment = formatComments(s.comments)
		parent.Content = append(parent.Content, key, values)
	}
	if len(root.Content) > 0 {
		root.Content[len(root.Content)-2].FootComment = formatComments(d.comments)
	}
	return root
}

// Validate returns the error with which ackbench run would reject the settings, or those of one of the streams.
func (d *Draft) Validate() error {
	shared := slices.DeleteFunc(slices.Clone(d.settings), func(s draftSetting) bool { return s.stream != nil })
	if len(shared) == len(d.settings) {
		_, err := d.resolve(Sources{})
		return err
	}
	for _, s := range d.settings {
		if s.stream != nil {
			if err := (&Draft{settings: slices.Concat(shared, s.stream.settings)}).Validate(); err != nil {
				return fmt.Errorf("stream %s: %w", strings.TrimPrefix(s.name, streamsKey+":"), err)
			}
		}
	}
	return nil
}

// resolve resolves a draft without streams, as if each setting were a flag.
func (d *Draft) resolve(sources Sources) (*Plan, error) {
	f := AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	for _, s := range d.settings {
		if flag, key, isNested := strings.Cut(s.name, ":"); isNested {
			f.values[flag].texts = append(f.values[flag].texts, key+"="+strings.Join(s.texts, ","))
		} else {
			f.values[flag].texts = s.texts
		}
	}
	return f.Resolve(sources)
}
