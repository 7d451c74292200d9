package config

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/snapship/snapship/internal/option"
	"github.com/snapship/snapship/internal/watch"
)

// Watch resolves what an edge host needs.
func (c *Config) Watch() (watch.Options, error) {
	host, hostErr := c.Host()
	directory, directoryErr := c.DataDirectory()
	if err := cmp.Or(hostErr, directoryErr); err != nil {
		return watch.Options{}, err
	}
	opts := watch.Options{Host: host, DataDirectory: directory}
	for _, s := range c.sources {
		resolved, err := c.resolve(s)
		if err != nil {
			return watch.Options{}, err
		}
		opts.Sources = append(opts.Sources, resolved)
	}
	return opts, nil
}

// Host is the name that this machine's files are known by.
func (c *Config) Host() (string, error) {
	if c.host.Exists() {
		var x option.Expander
		host := x.Text(c.host)
		return host, x.Err
	}
	host, err := os.Hostname()
	if err != nil {
		return "", c.root.Errorf("set host: %v", err)
	}
	return host, nil
}

// DataDirectory is where the local state lies.
func (c *Config) DataDirectory() (string, error) {
	if c.dataDirectory.Exists() {
		var x option.Expander
		directory := x.Text(c.dataDirectory)
		return directory, x.Err
	}
	base, err := userStateDir()
	if err != nil {
		return "", c.root.Errorf("set dataDirectory: %v", err)
	}
	return filepath.Join(base, "snapship"), nil
}

func userStateDir() (string, error) {
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case filepath.IsAbs(xdg):
		return xdg, nil
	case runtime.GOOS == "windows":
		return os.UserCacheDir() // LocalAppData, which does not roam to other hosts
	case runtime.GOOS == "darwin":
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
