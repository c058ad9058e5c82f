package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// databasePorts are the usual ports of databases, caches and brokers.
var databasePorts = []string{
	"1433", "1521", "2181", "2379", "3306", "4222", "5432", "5672", "5984", "6379", "7687",
	"8123", "9042", "9092", "9200", "11211", "26257", "26379", "27017",
}

// IsDatabase reports whether a Service fronts something that holds state.
func (g *Graph) IsDatabase(service *Node) bool {
	hasPort := slices.ContainsFunc(service.Get("spec", "ports").Items(), func(port manifest.Value) bool {
		return slices.Contains(databasePorts, port.Get("port").Text()) || slices.Contains(databasePorts, port.Get("targetPort").Text())
	})
	return hasPort || slices.ContainsFunc(g.Backends(service), func(n *Node) bool { return n.Is(StatefulSet) })
}

// Backends returns the long-running workloads whose pods a Service selects.
func (g *Graph) Backends(service *Node) []*Node {
	if backends, known := g.backends[service]; known {
		return backends
	}
	if g.byPodLabel == nil {
		g.indexPodLabels()
	}
	selector := labels.Set(service.Get("spec", "selector").TextMap())
	var fewest []*Node
	first := true
	for key, value := range selector {
		if workloads := g.byPodLabel[label{key, value, true}]; first || len(workloads) < len(fewest) {
			fewest, first = workloads, false
		}
	}
	g.backends[service] = slices.DeleteFunc(slices.Clone(fewest), func(n *Node) bool {
		elsewhere := n.Key.Namespace != service.Key.Namespace && n.Key.Namespace != "" && service.Key.Namespace != ""
		return elsewhere || !selector.AsSelectorPreValidated().Matches(podLabels(n))
	})
	return g.backends[service]
}

func (g *Graph) indexPodLabels() {
	g.byPodLabel, g.backends = map[label][]*Node{}, map[*Node][]*Node{}
	for _, n := range g.Nodes {
		if !workloads[n.Key.Type].finishes {
			for key, value := range podLabels(n) {
				g.byPodLabel[label{key, value, true}] = append(g.byPodLabel[label{key, value, true}], n)
			}
		}
	}
}

func podLabels(n *Node) labels.Set { return n.Get("spec", "template", "metadata", "labels").TextMap() }
