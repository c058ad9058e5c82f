package patch

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	helperFile = "templates/_hook-copies.tpl"
	bom        = "\ufeff"
)

// helper has CHART where the chart's name goes: the names of templates are shared with every chart of a release.
//
//go:embed helper.tpl
var helper string

// files returns those that the plan changes.
func (p *plan) files() Files {
	changed := Files{}
	put := func(path, text string) {
		if p.chart[path] != text {
			changed[path] = text
		}
	}
	for _, at := range slices.Concat(slices.Collect(maps.Keys(p.remembered)), slices.Collect(maps.Keys(p.hooks))) {
		body, from, hadHooks := unwrap(p.chart[at.path()])
		from = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(from, maps.Keys(p.hooks[at])))))
		put(at.path(), wrap(at, body, hadHooks || p.hooks[at] != nil, from))
		if _, has := p.chart[at.folder+helperFile]; !has {
			put(at.folder+helperFile, strings.ReplaceAll(helper, `"CHART.`, strings.TrimSuffix(strconv.Quote(at.name+"."), `"`)))
		}
	}
	return changed
}

// wrap puts a line before a template and one after it. What it then renders has the same bytes, for a checksum's sake, but for its hooks.
func wrap(at place, text string, hasHooks bool, from []string) string {
	text, marked := strings.CutPrefix(text, bom)
	eol := "\n"
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		eol = "\r\n"
	}
	body := strconv.Quote(at.name + "." + at.file)
	call := fmt.Sprintf(`%q (dict "root" . "body" %s)`, at.name+".hookCopies.once", body)
	if hasHooks {
		call = fmt.Sprintf(`%q (dict "root" . "body" %s "from" (list%s))`, at.name+".hookCopies", body, quoted(from))
	}
	open := fmt.Sprintf(`{{ include %s }}{{ define %s`, call, body)
	// The dash that drops this line's end would drop the blanks that the template starts with too.
	if rest := strings.TrimLeft(text, " \t\r\n"); rest != text && !strings.HasPrefix(rest, "{{- ") {
		open += " }}{{ " + strconv.Quote(text[:len(text)-len(rest)])
	}
	end := "{{ end -}}" + eol
	if !strings.HasSuffix(text, "\n") {
		end = eol + "{{- end -}}" + eol
	}
	return map[bool]string{true: bom}[marked] + open + " -}}" + eol + text + end
}

func quoted(texts []string) string {
	var all strings.Builder
	for _, text := range texts {
		all.WriteString(" " + strconv.Quote(text))
	}
	return all.String()
}

// unwrap returns a template as it was before any wrap, and what that wrap said.
func unwrap(text string) (body string, from []string, hasHooks bool) {
	match := regexp.MustCompile(`(?s)^(` + bom + `?)\{\{ include "[^"]*\.hookCopies(\.once)?" ([^\n]*)\n(.*?)(?:\r?\n\{\{- end|\{\{ end) -\}\}\s*$`).FindStringSubmatch(text)
	if match == nil {
		return text, nil, false
	}
	_, list, _ := strings.Cut(match[3], `"from" (list`)
	for list = strings.TrimSpace(list); strings.HasPrefix(list, `"`); {
		item, err := strconv.QuotedPrefix(list)
		if err != nil {
			break
		}
		file, _ := strconv.Unquote(item)
		from, list = append(from, file), strings.TrimSpace(list[len(item):])
	}
	return match[1] + match[4], from, match[2] == ""
}
