package manifest

import (
	"slices"
	"testing"
)

func TestAPathCanNameAKeyWithADot(t *testing.T) {
	for text, want := range map[string]Path{
		"":                                  nil,
		".spec.pools[].pods[2].spec":        {"spec", "pools", "[]", "pods", "[2]", "spec"},
		"spec.[shop.example/pod].spec":      {"spec", "shop.example/pod", "spec"},
		`spec["shop.example/pod"][].spec`:   {"spec", "shop.example/pod", "[]", "spec"},
		`spec.shop\.example/pod.[undotted]`: {"spec", "shop.example/pod", "undotted"},
	} {
		if got := ParsePath(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, []string(got))
		}
	}
}
