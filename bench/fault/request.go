package fault

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// controllerID identifies the controller in a route or a Request. Broker IDs start at 1.
const controllerID int32 = 0

const (
	// sizePrefixBytes is the length of a frame's size prefix.
	sizePrefixBytes = 4
	// maxFrameBytes exceeds the size of any valid request or response.
	maxFrameBytes = 1 << 30
)

// Request is the parsed form of a request that the proxy has received.
type Request struct {
	// sourceID is the sending broker's ID, or 0 for a client. destinationID is a broker's ID or controllerID.
	sourceID, destinationID int32
	// isReplication marks a request from a replica fetcher: a Fetch, or a request that precedes one.
	isReplication bool
	correlationID int32
	// produce is nil unless this is a Produce request.
	produce *kmsg.ProduceRequest
}

// brokerClientIDPattern extracts the broker ID from a broker's client ID, such as broker-2-fetcher-0 or
// AddPartitionsManager-client-2.
var brokerClientIDPattern = regexp.MustCompile(`^(?:broker|AddPartitionsManager-client)-(\d+)(?:-(fetcher)?|$)`)

func readFrame(r io.Reader) ([]byte, error) {
	var size [sizePrefixBytes]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	n := binary.BigEndian.Uint32(size[:])
	if n > maxFrameBytes {
		return nil, fmt.Errorf("a frame of %d bytes is not a Kafka message", n)
	}
	frame := make([]byte, sizePrefixBytes+n)
	copy(frame, size[:])
	_, err := io.ReadFull(r, frame[sizePrefixBytes:])
	return frame, err
}

func parseRequest(frame []byte, via route) (Request, error) {
	in := kbin.Reader{Src: frame[sizePrefixBytes:]}
	key, version := kmsg.Key(in.Int16()), in.Int16()
	r := Request{sourceID: via.sourceID, destinationID: via.destinationID, correlationID: in.Int32()}
	clientID := cmp.Or(in.NullableString(), new(""))
	if !in.Ok() {
		return r, errors.New("a request's header is truncated")
	}
	if match := brokerClientIDPattern.FindStringSubmatch(*clientID); match != nil {
		id, _ := strconv.ParseInt(match[1], 10, 32)
		r.sourceID, r.isReplication = int32(id), match[2] != ""
	}
	if key != kmsg.Produce {
		return r, nil
	}
	r.produce = &kmsg.ProduceRequest{Version: version}
	if r.produce.IsFlexible() {
		kmsg.SkipTags(&in)
	}
	return r, r.produce.ReadFrom(in.Src)
}

// IsProduceTo reports whether r is a Produce request for one of topics. It compares topic names, which Produce
// requests contain up to version 12.
func (r Request) IsProduceTo(topics ...string) bool {
	return r.produce != nil && slices.ContainsFunc(r.produce.Topics, func(t kmsg.ProduceRequestTopic) bool {
		return slices.Contains(topics, t.Topic)
	})
}

// expectsResponse is false only for a Produce request with acks=0.
func (r Request) expectsResponse() bool { return r.produce == nil || r.produce.Acks != 0 }

// encodeErrorResponse returns a Produce response frame that fails every partition of r with code.
func (r Request) encodeErrorResponse(code int16) []byte {
	response := kmsg.ProduceResponse{Version: r.produce.Version}
	for _, topic := range r.produce.Topics {
		responseTopic := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, partition := range topic.Partitions {
			p := kmsg.NewProduceResponseTopicPartition()
			p.Partition, p.ErrorCode, p.BaseOffset = partition.Partition, code, -1
			responseTopic.Partitions = append(responseTopic.Partitions, p)
		}
		response.Topics = append(response.Topics, responseTopic)
	}
	frame := kbin.AppendInt32(make([]byte, sizePrefixBytes), r.correlationID)
	if response.IsFlexible() {
		frame = append(frame, 0) // no tagged fields
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizePrefixBytes))
	return frame
}
