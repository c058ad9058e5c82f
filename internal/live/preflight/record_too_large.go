package preflight

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
)

// recordTooLarge packs the release as Helm would. No dry run shows this.
func (q *inquiry) recordTooLarge() []check.Finding {
	if q.Chart == nil || q.Store.Changeable() != nil {
		return nil
	}
	planned := q.Chart.Record()
	if rawSize := len(planned.Chart) + len(planned.Config) + len(planned.Stream()); rawSize < core.MaxSecretSize/2 {
		return nil
	}
	payload, err := json.Marshal(planned)
	packed := kube.ConfigMap.Named("", "").New()
	if err != nil || record.Pack(packed, payload) != nil {
		return nil
	}
	size := len(kube.Text(packed, "data", "release"))
	if size <= core.MaxSecretSize {
		return nil
	}
	heading := fmt.Sprintf("is Helm's record, and would take %s where %s fit. Its largest parts, unpacked", kibibytes(size), kibibytes(core.MaxSecretSize))
	f := found(check.RecordTooLarge, q.recordNode(q.Revision), heading, largestParts(planned),
		cure.Advice("list the files that no template reads in .helmignore"), cure.Advice("split the chart"))
	if margin := core.MaxSecretSize / 20; size < core.MaxSecretSize+margin { // Helm's own bytes are in another order
		f = softened(f, "it may just fit")
	}
	return []check.Finding{f}
}

func largestParts(planned helm.Release) []check.Row {
	chart := planned.Contents()
	others := []helm.File{{Name: "the rendered manifests", Data: []byte(planned.Stream())}, {Name: "your values", Data: planned.Config}}
	parts := slices.Concat(chart.Templates, chart.Files, others)
	slices.SortStableFunc(parts, func(a, b helm.File) int { return cmp.Compare(len(b.Data), len(a.Data)) })

	const most = 3
	var rows []check.Row
	for _, part := range parts[:min(most, len(parts))] {
		rows = append(rows, check.Row{Name: part.Name, Detail: kibibytes(len(part.Data))})
	}
	return rows
}

func kibibytes(size int) string { return fmt.Sprintf("%d KiB", size>>10) }
