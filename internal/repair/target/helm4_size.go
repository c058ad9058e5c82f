package target

import (
	"bytes"
	"compress/flate"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Helm stores a release compressed and in base64, in a Secret of at most 1 MiB. The record also holds
// the chart's files and values, which a post-renderer cannot see. So optional copies get a small share.
const (
	recordRoom = (1 << 20) * 3 / 4 // in compressed bytes
	// copiesRoom is the most that optional copies may take.
	copiesRoom = recordRoom / 16
	// manifestsRoom is what the manifests may take beside them. Their templates take about as much again.
	manifestsRoom = (recordRoom - copiesRoom) / 2
)

// crowdsRecord reports whether copies of some objects could bring Helm's record near its limit.
func crowdsRecord(release []*manifest.Object, copied []*graph.Node) bool {
	if len(copied) == 0 {
		return false
	}
	originals := make([]*manifest.Object, len(copied))
	for i, n := range copied {
		originals[i] = n.Object
	}
	return exceeds(originals, copiesRoom) || exceeds(release, manifestsRoom)
}

// exceeds reports whether the objects, compressed, take more than so many bytes.
func exceeds(objects []*manifest.Object, room int) bool {
	var plain bytes.Buffer
	var packed byteCount
	var packer *flate.Writer // made only once the plain text is too large, which it seldom is
	for _, o := range objects {
		text, _ := o.YAML() // an object that cannot be written fails the run later
		plain.WriteString(text)
		if packer == nil && plain.Len() > room {
			packer, _ = flate.NewWriter(&packed, flate.DefaultCompression) // the level is valid
		}
		if packer != nil {
			_, _ = plain.WriteTo(packer)
		}
		if int(packed) > room {
			return true
		}
	}
	if packer == nil {
		return false
	}
	_ = packer.Close()
	return int(packed) > room
}

// A byteCount is a writer that only counts, and never fails.
type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
