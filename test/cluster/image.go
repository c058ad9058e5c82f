package cluster

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// An archive is a tar file in the making.
type archive struct {
	bytes.Buffer
	writer *tar.Writer
	err    error
}

func (a *archive) add(header tar.Header, content []byte) {
	if a.writer == nil {
		a.writer = tar.NewWriter(&a.Buffer)
	}
	header.Size = int64(len(content))
	a.err = errors.Join(a.err, a.writer.WriteHeader(&header))
	_, err := a.writer.Write(content)
	a.err = errors.Join(a.err, err)
}

func (a *archive) file(name string, content []byte) {
	a.add(tar.Header{Name: name, Mode: 0o755}, content)
}

// imageArchive makes [Image] from the BusyBox of some unpacked packages, in the form that `docker save` writes.
func imageArchive(root string) ([]byte, error) {
	found, _ := filepath.Glob(root + "/*/bin/busybox")
	path := append(found, root+"/bin/busybox")[0]
	busybox, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	commands, err := exec.Command(path, "--list").Output()
	var layer, image archive
	for _, folder := range []string{"bin", "etc", "tmp"} {
		layer.add(tar.Header{Typeflag: tar.TypeDir, Name: folder, Mode: 0o1777}, nil)
	}
	layer.file("etc/passwd", []byte("root:x:0:0::/:/bin/sh\napp:x:1000:1000::/tmp:/bin/sh\n"))
	layer.file("bin/busybox", busybox)
	for command := range strings.FieldsSeq(string(commands)) {
		if command != "busybox" {
			layer.add(tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + command, Linkname: "busybox"}, nil)
		}
	}
	err = errors.Join(err, layer.err, layer.writer.Close())
	image.file("layer.tar", layer.Bytes())
	image.file("config.json", fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "inf"]},
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, runtime.GOARCH, sha256.Sum256(layer.Bytes())))
	image.file("manifest.json", fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, Image))
	err = errors.Join(err, image.err, image.writer.Close())
	return image.Bytes(), err
}
