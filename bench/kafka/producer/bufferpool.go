package producer

import "math/bits"

const (
	minBufferSize = 256
	// batchOverhead approximates the bytes that a batch uses besides its buffer, in its queue and its request. With
	// 1000 partitions that is most of its memory.
	batchOverhead = 1024
)

// bufferPool allocates batch buffers within totalBytes. Their capacities are powers of two, so that a partition with
// little traffic uses little memory.
type bufferPool struct {
	totalBytes int
	// allocatedBytes and freeBytes sum buffer capacities. Together they stay within totalBytes, unless allocate is
	// called when canAllocate is false.
	allocatedBytes, freeBytes int
	allocatedCount            int
	freeLists                 [32][][]byte
}

func sizeClass(size int) int { return bits.Len(uint(max(size, minBufferSize) - 1)) }

func (p *bufferPool) availableBytes() int {
	return p.totalBytes - p.allocatedBytes - p.allocatedCount*batchOverhead
}

// canAllocate reports whether a buffer of size bytes fits within totalBytes.
func (p *bufferPool) canAllocate(size int) bool { return 1<<sizeClass(size) <= p.availableBytes() }

// countAllocatable returns how many buffers of size bytes fit within totalBytes.
func (p *bufferPool) countAllocatable(size int) int {
	return p.availableBytes() / (1<<sizeClass(size) + batchOverhead)
}

// allocate returns an empty buffer with a capacity of at least size bytes, even if that exceeds totalBytes.
func (p *bufferPool) allocate(size int) []byte {
	class := sizeClass(size)
	p.allocatedBytes += 1 << class
	p.allocatedCount++
	if buffer := p.popFreeBuffer(class); buffer != nil {
		return buffer
	}
	for other := range p.freeLists {
		for p.freeBytes > p.availableBytes() && len(p.freeLists[other]) > 0 {
			p.popFreeBuffer(other)
		}
	}
	return make([]byte, 0, 1<<class)
}

func (p *bufferPool) popFreeBuffer(class int) []byte {
	free := p.freeLists[class]
	if len(free) == 0 {
		return nil
	}
	buffer := free[len(free)-1]
	free[len(free)-1] = nil
	p.freeLists[class] = free[:len(free)-1]
	p.freeBytes -= cap(buffer)
	return buffer
}

func (p *bufferPool) release(buffer []byte) {
	class := sizeClass(cap(buffer))
	p.allocatedBytes -= cap(buffer)
	p.allocatedCount--
	p.freeBytes += cap(buffer)
	p.freeLists[class] = append(p.freeLists[class], buffer[:0])
}
