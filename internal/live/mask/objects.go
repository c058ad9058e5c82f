package mask

import (
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// AddObjects takes the values of the Secrets among some objects, and the credentials in their pods' settings and ConfigMaps.
func (m *Mask) AddObjects(nodes []*graph.Node) {
	for _, n := range nodes {
		if n.Is(graph.Secret) {
			m.addSecret(n)
		} else if n.Is(graph.ConfigMap) || len(n.Pods) > 0 {
			m.mutex.Lock()
			m.unread = append(m.unread, n)
			m.mutex.Unlock()
		}
	}
}

func (m *Mask) addSecret(n *graph.Node) {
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

// settingsOf returns the entries of a ConfigMap, or the variables and arguments of a workload's containers.
func settingsOf(n *graph.Node) []value {
	var settings []value
	if n.Is(graph.ConfigMap) {
		for name, text := range n.Data() {
			settings = append(settings, value{name: name, text: text})
		}
	}
	for setting := range n.Settings("initContainers", "containers") {
		v := value{text: setting.Text}
		if setting.IsVariable() {
			v.name, v.text, _ = strings.Cut(setting.Text, "=")
		}
		settings = append(settings, v)
	}
	return settings
}
