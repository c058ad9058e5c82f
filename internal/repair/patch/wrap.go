package patch

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	helperFile = "templates/_hook-copies.tpl"
	bom        = "\ufeff"

	// noCopy is in the message with which the helper fails an install that could only hang.
	noCopy = "no copy can stand in for it"
	// cloudIdentity matches the annotations with which a cloud gives rights to an account of one name.
	cloudIdentity = `eks\.amazonaws\.com/role-arn|iam\.gke\.io/gcp-service-account|azure\.workload\.identity/client-id`
	// filledIn matches the annotations and labels that have a controller fill a Secret or ConfigMap.
	filledIn = `autogenerate|secretgen|inject-[a-z-]*ca-?bundle|replicate-from|/reflects\b|kubernetes\.io/service-account\.name`
)

//go:embed helper.tpl
var helperSource string

// helper returns the helper template, and the name that its definitions start with.
func helper() (text, name string) {
	text = strings.NewReplacer("NO_COPY", noCopy, "CLOUD_IDENTITY", cloudIdentity, "FILLED_IN", filledIn).Replace(helperSource)
	sum := sha256.Sum256([]byte(text))
	name = fmt.Sprintf("hookCopies-%x", sum[:4])
	return strings.ReplaceAll(text, "HELPER", name), name
}

// A wrapper is the line before a template and the one after it.
type wrapper struct {
	// hasHooks is set if the template's hooks get copies. If not, it only holds originals, and is rendered once.
	hasHooks bool
	// from lists the files that hold the originals, and more those that other values may put one in.
	from, more []string
}

// wrap puts the lines around a template. What it then renders has the same bytes, for a checksum's sake, but for its hooks.
//
// The text stays in its file, and does not become a define: those are global, so two versions of a subchart would share one.
func (w wrapper) wrap(file, text string) string {
	text, marked := strings.CutPrefix(text, bom)
	eol := "\n"
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		eol = "\r\n"
	}
	_, name := helper()
	call := fmt.Sprintf(`%q (dict "root" . "file" %q)`, name+".once", file)
	if w.hasHooks {
		call = fmt.Sprintf(`%q (dict "root" . "file" %q "from" (list%s) "more" (list%s))`, name+".hooks", file, quoted(w.from), quoted(w.more))
	}
	open := "{{ with include " + call + " }}{{ . }}{{ else"
	// The dash that drops this line's end would drop the blanks that the template starts with too.
	if rest := strings.TrimLeft(text, " \t\r\n"); rest != text && !strings.HasPrefix(rest, "{{- ") {
		open += " }}{{ " + strconv.Quote(text[:len(text)-len(rest)])
	}
	if marked {
		open = bom + open
	}
	end := "{{ end -}}" + eol
	if !strings.HasSuffix(text, "\n") {
		end = eol + "{{- end -}}" + eol
	}
	return open + " -}}" + eol + text + end
}

func quoted(texts []string) string {
	var all strings.Builder
	for _, text := range texts {
		all.WriteString(" " + strconv.Quote(text))
	}
	return all.String()
}

// wrapped matches a template that any version of hookorder has wrapped: its byte order mark, ".once" if it has no hooks, the rest of its first line, and its text.
const wrapped = `(?s)^(` + bom + `?)\{\{ (?:with )?include "[^"]*hookCopies(?:-\w+)?(?:(\.once)|\.hooks)?" ([^\n]*)\n(.*?)(?:\r?\n\{\{- end|\{\{ end) -\}\}\s*$`

// unwrap returns a template as it was before any patch, and its wrapper or nil.
func unwrap(text string) (string, *wrapper) {
	if !strings.Contains(text, "hookCopies") {
		return text, nil
	}
	match := regexp.MustCompile(wrapped).FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	w := &wrapper{hasHooks: match[2] == ""}
	_, list, _ := strings.Cut(match[3], `"from" (list`)
	for {
		list = strings.TrimSpace(list)
		item, err := strconv.QuotedPrefix(list)
		if err != nil {
			return match[1] + match[4], w
		}
		file, _ := strconv.Unquote(item)
		w.from, list = append(w.from, file), list[len(item):]
	}
}
