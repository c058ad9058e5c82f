package cli

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	tree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// This file says in the user's words why a config does not fit the settings. The decoder would name Go's types.

// misfit names the first key or value below a node that its type has no place for, with its line. name is the node's own key.
func misfit(n *tree.Node, name string, t reflect.Type) error {
	switch {
	case n.Kind == tree.DocumentNode:
		return misfit(n.Content[0], name, t)
	case n.Kind == tree.MappingNode && t.Kind() == reflect.Struct:
		return misfitEntry(n, t)
	case n.Kind == tree.SequenceNode && t.Kind() == reflect.Slice:
		for _, item := range n.Content {
			if err := misfit(item, "each entry of "+name, t.Elem()); err != nil {
				return err
			}
		}
	}
	if n.Kind == 0 || n.Kind == tree.AliasNode || fits(n, t) {
		return nil
	}
	return fmt.Errorf("line %d: %s must be %s, and not %s", n.Line, name, expected(t), found(n, t))
}

func misfitEntry(mapping *tree.Node, t reflect.Type) error {
	types := keysOf(t)
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		if types[key.Value] == nil {
			return fmt.Errorf("line %d: unknown field %q; the keys here are %s", key.Line, key.Value, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
		}
		if err := misfit(value, key.Value, types[key.Value]); err != nil {
			return err
		}
	}
	return nil
}

// fits asks the decoder itself, which takes more than the type says, such as yes for true.
func fits(n *tree.Node, t reflect.Type) bool {
	text, err := tree.Marshal(n)
	return err == nil && yaml.Unmarshal(text, reflect.New(t).Interface()) == nil
}

func expected(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[patience]():
		return "true, false, or a time such as 30s"
	case t == reflect.TypeFor[preflightMode]():
		return "stop, warn or off"
	case t.Kind() == reflect.Pointer: // to a count
		return "a whole number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Struct:
		return "a mapping with the keys " + strings.Join(slices.Sorted(maps.Keys(keysOf(t))), ", ")
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return "a name or a list of names"
	case t.Kind() == reflect.Slice:
		return "a list, of which each entry is " + expected(t.Elem())
	}
	return "one word"
}

func found(n *tree.Node, t reflect.Type) string {
	switch {
	case n.Kind == tree.SequenceNode && t.Kind() == reflect.Slice:
		return "a list with something else in it: put a number in quotes"
	case n.Kind == tree.SequenceNode:
		return "a list"
	case n.Kind == tree.MappingNode:
		return "a mapping"
	}
	const longest = 40
	return fmt.Sprintf("%.*q", longest, n.Value)
}

// keysOf returns the type of each key that a struct has in a config.
func keysOf(t reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range t.Fields() {
		if key := field.Tag.Get("json"); key != "" {
			types[key] = field.Type
		}
	}
	return types
}
