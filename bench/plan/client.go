package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ackbench/bench/config"
)

// The properties whose values toFlagValue must convert.
const (
	bufferKiBKey       = "queue.buffering.max.kbytes"
	groupIDKey         = "group.id"
	transactionalIDKey = "transactional.id"
)

// findProperty returns the entry for the first of keys that is present. A key with its client's prefix, "producer." or
// "consumer.", takes precedence over one without.
func (p *Plan) findProperty(properties map[string]string, keys []string, isConsumer bool, from origin) (e entry, found bool) {
	for _, prefix := range []string{getClientPrefix(isConsumer), ""} {
		for _, key := range keys {
			switch text := strings.TrimSpace(properties[prefix+key]); {
			case text == "":
			case !found:
				e, found = entry{texts: []string{toFlagValue(key, text)}, origin: from, location: prefix + key, isSecret: true}, true
			case toFlagValue(key, text) != e.texts[0]:
				p.addIgnoredProperty(prefix+key, text, e.location+" is the same setting and takes precedence")
			}
		}
		if found {
			break
		}
	}
	return e, found
}

func getClientPrefix(isConsumer bool) string {
	if isConsumer {
		return "consumer."
	}
	return "producer."
}

func (o option) isConsumerSetting() bool {
	return o.name == "group-prefix" || o.name == "receive-buffer"
}

// resolveClientValues returns each axis's value from the file's properties, overridden by the command line's.
// A value that is out of the axis's range is returned unchanged.
func resolveClientValues(file, typed map[string]string) map[string]string {
	values := map[string]string{}
	for _, properties := range []map[string]string{file, typed} {
		for _, a := range axes {
			if e, found := new(Plan).findProperty(properties, a.propertyKeys, a.group == groupConsumers, fromClientFile); found {
				v, _ := a.parse(e.texts[0])
				values[a.name] = cmp.Or(v.text, e.texts[0])
			}
		}
	}
	return values
}

// toFlagValue converts a property's value to flag syntax.
func toFlagValue(key, text string) string {
	switch key {
	case bufferKiBKey:
		text += "KiB"
	case groupIDKey, transactionalIDKey:
		text, _ = convertIDToPrefix(text)
	}
	return text
}

// readProperties converts client properties to settings. A malformed value is an error, as in Kafka's clients. An
// out-of-range value in a file may be valid for other tools that use the file, so it is reported and ignored.
func (p *Plan) readProperties(properties map[string]string, from origin) (layer, error) {
	p.noteUnsupportedProperties(properties)
	l := layer{}
	for _, o := range options {
		if e, ok := p.findProperty(properties, o.propertyKeys, o.isConsumerSetting(), from); ok {
			l[o.name] = e
		}
	}
	for _, a := range axes {
		e, ok := p.findProperty(properties, a.propertyKeys, a.group == groupConsumers, from)
		if !ok {
			continue
		}
		_, err := a.parseList(e)
		switch outOfRange, isOutOfRange := errors.AsType[rangeError](err); {
		case err == nil:
			l[a.name] = e
		case isOutOfRange && from == fromClientFile:
			p.addIgnoredProperty(e.location, properties[e.location], outOfRange.Error())
		case strings.Contains(e.texts[0], "#"):
			return nil, fmt.Errorf("the property %s is followed by a # comment: move it to a line of its own", e.location)
		default:
			return nil, fmt.Errorf("the property %w", err)
		}
	}
	return l, nil
}

// removeModeProperties removes the mode axes from the connection file's layer. Vendors' files set acks=all, which must
// not narrow the sweep.
func (p *Plan) removeModeProperties(file layer) {
	var removed []string
	for _, a := range listModeAxes() {
		if e, ok := file[a.name]; ok {
			removed = append(removed, e.location+"="+e.texts[0])
			delete(file, a.name)
		}
	}
	if file.has("transactional-id-prefix") {
		removed = append(removed, transactionalIDKey)
	}
	if len(removed) > 0 {
		p.addNote("The connection file's %s does not select the mode; --acks, --idempotence and --transactions do.", strings.Join(removed, ", "))
	}
}

// noteOverriddenFileValues reports each value of the connection file that a plan overrides, as a saved plan does after the file
// is edited.
func (p *Plan) noteOverriddenFileValues() {
	noteOverride := func(name, effective, inFile string) {
		e := p.clientFile[name]
		p.addNote("The connection file's %s=%s is overridden by the plan's %s; to use it, add --%s %s.", e.location, e.texts[0], effective, name, inFile)
	}
	for _, d := range p.dimensions {
		if e, ok := p.clientFile[d.name]; ok && d.origin.isPlanFile() {
			if values, _ := d.parseList(e); !d.has(values[0].text) {
				noteOverride(d.name, d.formatList(), values[0].text)
			}
		}
	}
	for _, o := range options {
		if e, ok := p.clientFile[o.name]; ok && o.affectsResults && p.merged[o.name].origin.isPlanFile() {
			if v, err := o.parseEntry(e); err == nil && v.text != o.format(&p.Options) {
				noteOverride(o.name, o.format(&p.Options), v.text)
			}
		}
	}
}

// resetIdempotenceConflicts restores the default of each connection file setting that would exclude the idempotent
// modes. It does so in every mode, so that the rows differ only in their delivery guarantee.
func (p *Plan) resetIdempotenceConflicts() {
	if !slices.ContainsFunc(p.listModes(), func(m config.Settings) bool { return m.Idempotence }) {
		return
	}
	for _, name := range []string{"max-in-flight", "retries"} {
		if d := p.getDimension(name); d.origin == fromClientFile && !allowsIdempotence(d.listSettings()[0]) {
			p.addNote("The connection file's %s=%s excludes idempotence, so every mode uses %s; to measure it, add --%s %[2]s.",
				p.merged[name].location, d.formatList(), d.defaultValue, name)
			d.setValue(d.defaultValue)
			d.origin = fromDefault
		}
	}
}

// adjustDefaultTimeouts changes a default timeout that conflicts with a client property, as Java does for
// request.timeout.ms and as librdkafka's message.timeout.ms requires.
func (p *Plan) adjustDefaultTimeouts() {
	linger, request, delivery := p.getDimension("linger"), p.getDimension("request-timeout"), p.getDimension("delivery-timeout")
	isProperty := func(d *dimension) bool { return d.origin == fromClientFile || d.origin == fromProperty }
	var maxLinger time.Duration
	for _, s := range linger.listSettings() {
		maxLinger = max(maxLinger, s.Linger)
	}
	required, allowed := maxLinger+request.listSettings()[0].RequestTimeout, delivery.listSettings()[0].DeliveryTimeout
	var adjusted *dimension
	switch {
	case required <= allowed:
		return
	case delivery.origin == fromDefault && (isProperty(request) || isProperty(linger)):
		adjusted = delivery
		adjusted.setValue(config.FormatDuration(min(required, maxTimeout)))
	case request.origin == fromDefault && isProperty(delivery) && allowed-maxLinger >= time.Millisecond:
		adjusted = request
		adjusted.setValue(config.FormatDuration(allowed - maxLinger))
	default:
		return
	}
	p.addNote("--%s is %s, so that the client's linger and request timeout fit within its delivery timeout.", adjusted.name, adjusted.formatList())
}
