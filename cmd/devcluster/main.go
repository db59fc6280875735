// Command devcluster runs a throwaway cluster on loopback: two nodes of LarkPal
// with Redis and PostgreSQL, behind nginx. All of it is gone when it stops.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/template"
	"time"

	"github.com/larkpal/larkpal/adapters/porttest"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/store/pgtest"
)

//go:embed nginx.conf
var nginxTemplate string

func main() {
	c := cluster{out: os.Stdout}
	flag.StringVar(&c.binary, "binary", "bin/larkpal", "the larkpal command")
	flag.StringVar(&c.Listen, "listen", "127.0.0.1:3000", "the balancer's address")
	flag.Parse()
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "LARKPAL_AGENT_") {
			c.env = append(c.env, variable)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := c.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type cluster struct {
	Listen string
	Nodes  []string

	binary string
	out    io.Writer
	dir    string
	env    []string
}

func (c *cluster) run(ctx context.Context) (err error) {
	if c.binary, err = filepath.Abs(c.binary); err != nil {
		return err
	}
	if c.Listen, err = freeAddress(c.Listen); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp("", "larkpal-cluster-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.dir)
	redis, err := redistest.Start(c.dir)
	if err != nil {
		return err
	}
	defer redis.Close()
	postgres, err := pgtest.Start()
	if err != nil {
		return err
	}
	defer postgres.Close()

	secret, key := rand.Text(), make([]byte, 32)
	rand.Read(key)
	c.env = append(c.env,
		"HOME="+c.dir, "LARKPAL_LOG_LEVEL=warn", "LARKPAL_PUBLIC_URL=http://"+c.Listen,
		"LARKPAL_DATABASE_URL="+postgres.URL(), "LARKPAL_REDIS_URL="+redis.URL(),
		"LARKPAL_API_SECRET="+secret, fmt.Sprintf("LARKPAL_ENCRYPTION_KEY=%x", key),
	)
	for range 2 {
		node, err := c.startNode(ctx)
		if err != nil {
			return err
		}
		defer stop(node)
		fmt.Fprintf(c.out, "node    %s  (process %d)\n", c.Nodes[len(c.Nodes)-1], node.Process.Pid)
	}
	nginx, err := c.startNginx(ctx)
	if err != nil {
		return err
	}
	defer stop(nginx)

	link, err := c.command(c.binary, "token", "--link").Output()
	if err != nil {
		return err
	}
	fmt.Fprintf(c.out, "secret  %s\n\nKill a node in the middle of an answer, if you like. Sign in at\n\n  %s\n", secret, link)
	<-ctx.Done()
	return nil
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, c.env, os.Stderr
	return cmd
}

func (c *cluster) startNode(ctx context.Context) (*exec.Cmd, error) {
	address, err := freeAddress("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c.Nodes = append(c.Nodes, address)
	host, port, _ := net.SplitHostPort(address)
	node := c.command(c.binary, "serve")
	node.Env = append([]string{"LARKPAL_GATEWAY_HOST=" + host, "LARKPAL_GATEWAY_PORT=" + port}, c.env...)
	return node, start(ctx, node, address)
}

func (c *cluster) startNginx(ctx context.Context) (*exec.Cmd, error) {
	var conf strings.Builder
	if err := template.Must(template.New("").Parse(nginxTemplate)).Execute(&conf, c); err != nil {
		return nil, err
	}
	// Started by root, nginx works as another user, who must reach its folders.
	if err := errors.Join(os.Chmod(c.dir, 0o711), os.WriteFile(filepath.Join(c.dir, "nginx.conf"), []byte(conf.String()), 0o600)); err != nil {
		return nil, err
	}
	nginx := c.command(nginxProgram(), "-p", c.dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Env = []string{}
	return nginx, start(ctx, nginx, c.Listen)
}

func nginxProgram() string {
	if path, err := exec.LookPath("nginx"); err == nil {
		return path
	}
	return "/usr/sbin/nginx" // which is not on an ordinary user's PATH
}

// freeAddress checks that nothing listens at an address, and fills in a port of 0.
func freeAddress(address string) (string, error) {
	if host, open := strings.CutSuffix(address, ":0"); open {
		port, err := porttest.Reserve()
		return host + ":" + port, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// start returns once the program listens.
func start(ctx context.Context, cmd *exec.Cmd, address string) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(30 * time.Second); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
	}
	stop(cmd)
	return fmt.Errorf("%s did not come to listen on %s", cmd.Path, address)
}

func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(syscall.SIGTERM) // it may have been killed already
	_ = cmd.Wait()
}
