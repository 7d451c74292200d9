// Image is `make image`: it packs Linux builds of snapship into one OCI archive. Each
// argument is a build, in a file that is named after its architecture. The image has
// no base image, so nothing is downloaded, and the same builds give the same digest.
package main

import (
	"archive/tar"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	version := flag.String("version", "dev", "the `version` of the builds")
	license := flag.String("license", "LICENSE", "the license `file`")
	output := flag.String("o", "snapship-image.tar", "the `file` to write")
	flag.Parse()
	if err := run(*output, *version, *license, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(output, version, license string, programs []string) error {
	var index v1.ImageIndex = empty.Index
	for _, program := range programs {
		platform := v1.Platform{OS: "linux", Architecture: filepath.Base(program)}
		image, err := newImage(platform, version, program, license)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	directory, err := os.MkdirTemp("", "snapship-image")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(directory) }()
	written, err := layout.Write(directory, empty.Index)
	if err != nil {
		return err
	}
	name := map[string]string{"org.opencontainers.image.ref.name": "latest", "io.containerd.image.name": "localhost/snapship:latest"}
	if err := written.AppendIndex(index, layout.WithAnnotations(name)); err != nil {
		return err
	}
	return archive(output, directory)
}

func newImage(platform v1.Platform, version, program, license string) (v1.Image, error) {
	layer, err := newLayer(program, license)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       fmt.Sprintf("%d:%[1]d", user),
			Entrypoint: []string{"/usr/bin/snapship"},
			Cmd:        []string{"run"},
			// These two make the defaults of the config file and of dataDirectory those of the packages.
			WorkingDir: "/etc/snapship",
			Env:        []string{"PATH=/usr/bin", "XDG_STATE_HOME=/var/lib"},
			Volumes:    map[string]struct{}{"/var/lib/snapship": {}},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "snapship",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func archive(output, directory string) error {
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	w := tar.NewWriter(file)
	return errors.Join(w.AddFS(os.DirFS(directory)), w.Close(), file.Close())
}
