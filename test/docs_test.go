package test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// blocks returns the code blocks of a language in a page.
func blocks(page, language string) []string {
	var found []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func pages(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	must(t, err)
	return append(paths, filepath.Join(root, "README.md"), filepath.Join(root, "CHANGELOG.md"))
}

func TestCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	for _, path := range pages(t) {
		scripts, helm := blocks(readFile(t, path), "sh"), "4.2"
		if len(scripts) == 0 {
			continue
		}
		if filepath.Base(path) == "terraform-and-flux.md" {
			helm = "3.19"
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			onHelm(t, helm, func(r *release) {
				r.borrow("examples", "test/testdata")
				r.putOnPath("kustomize-")
				for _, script := range scripts {
					r.run(script)
				}
			})
		})
	}
}

func TestThePictureOfAPlanIsReal(t *testing.T) {
	u, page := newUser(t), readFile(t, root, "docs/targets.md")
	u.borrow("test/testdata")
	equal(t, "the picture", blocks(page, "mermaid")[0], u.run(blocks(page, "sh")[1]))
}

func TestTheTranscriptIsReal(t *testing.T) { onHelm(t, "3.19", (*release).tellsTheTranscript) }

// tellsTheTranscript runs the commands of the README's transcript, and compares what they print.
func (r *release) tellsTheTranscript() {
	shown := blocks(readFile(r, root, "README.md"), "console")[0]
	var printed strings.Builder
	for line := range strings.Lines(shown) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			printed.WriteString(line + strings.TrimRight(r.try("exec 2>&1\n"+command, "").stdout, "\n") + "\n\n")
		}
	}
	date := regexp.MustCompile("LAST DEPLOYED: .*")
	if date.ReplaceAllString(shown+"\n", "") != date.ReplaceAllString(printed.String(), "") {
		r.Errorf("the commands print:\n%s", &printed)
	}
}

func TestWhatTheREADMESaysIsInjected(t *testing.T) {
	onHelm(t, "4.2", func(r *release) {
		rendered := r.run("helm template shop charts/testchart -n shop" + earlyMigration + with)
		for line := range strings.Lines(blocks(readFile(r, root, "README.md"), "diff")[0]) {
			text, _, _ := strings.Cut(line[1:], " #")
			contains(r, rendered, strings.TrimRight(text, " \n")+"\n")
		}
	})
}

func TestLinksOfTheManual(t *testing.T) {
	asAnchors := strings.NewReplacer(" ", "-", "'", "")
	for _, path := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(readFile(t, path), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Error(path, err)
			} else if link[2] != "" && !strings.Contains(asAnchors.Replace(strings.ToLower(readFile(t, target))), "##-"+link[2]+"\n") {
				t.Errorf("%s: no heading for %s", path, link[0])
			}
		}
	}
}
