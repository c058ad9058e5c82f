package test

import (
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
	return append(paths, filepath.Join(root, "README.md"))
}

func TestCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	for _, path := range pages(t) {
		scripts, helm := blocks(readFile(t, path), "sh"), "4.2"
		if len(scripts) == 0 {
			continue
		}
		if filepath.Base(path) == "static-charts.md" {
			helm = "3.19"
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			onHelm(t, helm, func(r *release) {
				r.borrow("examples", "test/testdata")
				for _, script := range scripts {
					r.run(script)
				}
			})
		})
	}
}

func TestReadmeShowsRealOutput(t *testing.T) {
	u, readme := newUser(t), readFile(t, root, "README.md")
	u.borrow("test/testdata")
	equal(t, "the picture", blocks(readme, "mermaid")[0], u.run(blocks(readme, "sh")[1]))
	command, output, _ := strings.Cut(strings.TrimPrefix(blocks(readme, "console")[0], "$ "), "\n")
	equal(t, "the finding", output, u.expect(1, command, "").stdout)
}

func TestLinksOfTheManual(t *testing.T) {
	for _, path := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#]+)(?:#([^)]+))?\)`).FindAllStringSubmatch(readFile(t, path), -1) {
			target := filepath.Join(filepath.Dir(path), link[1])
			if _, err := os.Stat(target); err != nil {
				t.Error(path, err)
			} else if link[2] != "" {
				contains(t, strings.ReplaceAll(strings.ToLower(readFile(t, target)), " ", "-"), "##-"+link[2]+"\n")
			}
		}
	}
}
