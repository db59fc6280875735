// Package sandbox runs programs that cannot outlive this one and get none of its environment.
// A [Sandbox] confines them with bubblewrap, and a [Job] is this program's own code run
// within limits of time, memory and output.
package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Path is the search path that suits a confined program.
const Path = "/usr/local/bin:/usr/bin:/bin"

// system is what programs need of the host. Most of /etc is left out: services keep secrets there.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/fonts", "/etc/group", "/etc/hosts", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types",
	"/etc/nsswitch.conf", "/etc/passwd", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/resolv.conf", "/etc/ssl/certs",
}

// Policy says what a confined program may reach. It always has the system's
// programs and libraries and an empty /tmp, and sees no process but its own.
type Policy struct {
	// Read and Write are absolute paths, which keep their names inside.
	Read, Write []string
	// Network shares the host's network, loopback included.
	Network bool
	// Host shares all of the host's files but the sandbox's secrets.
	Host bool
}

// Sandbox is a bubblewrap that is known to work. A nil Sandbox confines nothing.
type Sandbox struct {
	bwrap   string
	secrets []string
}

// Open finds the program bwrap and tries it, since many containers have one that
// the kernel refuses. The secrets are files and folders that stay hidden even if
// they lie among the system's; a Policy can still name something inside one.
func Open(ctx context.Context, bwrap string, secrets ...string) (*Sandbox, error) {
	bwrap, err := exec.LookPath(bwrap)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{bwrap: bwrap, secrets: secrets}
	if output, err := s.Command(ctx, Policy{}, "/", "/bin/sh", "-c", ":").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s does not work here: %w: %s", bwrap, err, bytes.TrimSpace(output))
	}
	return s, nil
}

// Command prepares a program to run in dir, with an empty environment. Give it to [Start].
func (s *Sandbox) Command(ctx context.Context, policy Policy, dir string, argv ...string) *exec.Cmd {
	if s != nil {
		argv = slices.Concat([]string{s.bwrap}, s.flags(policy), []string{"--chdir", dir, "--"}, argv)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, []string{}
	return cmd
}

func (s *Sandbox) flags(policy Policy) []string {
	flags := []string{"--unshare-all", "--cap-drop", "ALL", "--die-with-parent"}
	if policy.Network {
		flags = append(flags, "--share-net")
	}
	bind := func(flag string, paths ...string) {
		for _, path := range paths {
			flags = append(flags, flag, path, path)
		}
	}
	if policy.Host {
		bind("--bind", "/")
	} else {
		bind("--ro-bind-try", system...)
		flags = append(flags, "--tmpfs", "/tmp")
	}
	// Read-only, because root may write to /proc/sys without any capability.
	flags = append(flags, "--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc")
	// This puts the terminal out of reach. A new session would too, but it would also
	// take the program out of the process group by which it is killed.
	flags = append(flags, "--ro-bind", os.DevNull, "/dev/tty")
	for _, secret := range s.secrets {
		flags = append(flags, cover(secret, policy)...)
	}
	bind("--bind", policy.Write...)
	bind("--ro-bind", policy.Read...)
	return flags
}

// cover returns the flags that hide a secret, if the policy would show it.
func cover(secret string, policy Policy) []string {
	secret, _ = filepath.Abs(secret)
	secret, _ = filepath.EvalSymlinks(secret)
	info, err := os.Stat(secret)
	shown := policy.Host || slices.ContainsFunc(system, func(dir string) bool { return strings.HasPrefix(secret, dir+"/") })
	switch {
	case err != nil || !shown:
		return nil
	case info.IsDir():
		return []string{"--tmpfs", secret}
	default:
		return []string{"--ro-bind", os.DevNull, secret}
	}
}

// Environment returns the few variables that every program needs.
func Environment(home, path string) []string {
	env := []string{"HOME=" + home, "PATH=" + path, "LANG=C.UTF-8"}
	if zone, ok := os.LookupEnv("TZ"); ok {
		env = append(env, "TZ="+zone)
	}
	return env
}
