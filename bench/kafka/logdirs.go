package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// DiskSpace is the size of the volume that holds a log directory, in bytes.
type DiskSpace struct{ Usable, Total int64 }

// DescribeDiskSpace returns the space of the broker's log directory with the fewest usable bytes. It requires Kafka 3.3
// and the Describe ACL on the cluster.
func (a *Admin) DescribeDiskSpace(ctx context.Context, address string) (DiskSpace, error) {
	const version = 4 // the first with TotalBytes and UsableBytes
	// A nil Topics would request the size of every partition.
	request := &kmsg.DescribeLogDirsRequest{Topics: []kmsg.DescribeLogDirsRequestTopic{}}
	response, err := sendKmsgRequest[*kmsg.DescribeLogDirsResponse](ctx, a, address, requestTimeout, request, version, version)
	if err != nil {
		return DiskSpace{}, err
	}
	var fullest DiskSpace
	for _, directory := range response.Dirs {
		hasSizes := directory.ErrorCode == 0 && directory.TotalBytes > 0 && directory.UsableBytes >= 0
		if hasSizes && (fullest.Total == 0 || directory.UsableBytes < fullest.Usable) {
			fullest = DiskSpace{Usable: directory.UsableBytes, Total: directory.TotalBytes}
		}
	}
	if fullest.Total == 0 {
		return fullest, errors.Join(ErrorForCode(response.ErrorCode, ""), errIncompleteResponse)
	}
	return fullest, nil
}
