package mask

import (
	"strconv"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// AddSecrets takes the values of the Secrets among some objects.
func (m *Mask) AddSecrets(nodes []*graph.Node) {
	for _, n := range nodes {
		if !n.Is(graph.Secret) {
			continue
		}
		for _, value := range n.Data() {
			m.Add(value)
		}
		// An error quotes what the API server cannot read: text that is not base64, or a number, perhaps as 1.2e+06.
		for _, field := range []string{"data", "stringData"} {
			for _, value := range n.Body(field).Entries() {
				m.Add(value.Text())
				if number, err := strconv.ParseFloat(value.Text(), 64); err == nil {
					m.Add(strconv.FormatFloat(number, 'g', -1, 64))
				}
			}
		}
	}
}
