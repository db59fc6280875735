package larkpal

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/hub/run"
)

// Config describes a server. Get one from [LoadConfig], which fills in the
// defaults; docs/configuration.md explains each variable.
type Config struct {
	// Runtime answers the prompts. If it is nil, RuntimeName picks a built-in one.
	Runtime run.Runtime `env:"-"`
	// Log takes the server's log. If it is nil, that goes to standard error.
	Log *slog.Logger `env:"-"`

	Home      string `env:"HOME"`
	Workspace string `env:"LARKPAL_WORKSPACE" envDefault:"~/.larkpal/workspace"`

	Host           string   `env:"LARKPAL_GATEWAY_HOST" envDefault:"localhost"`
	Port           uint16   `env:"LARKPAL_GATEWAY_PORT" envDefault:"3000"`
	PublicURL      string   `env:"LARKPAL_PUBLIC_URL"`
	ExternalURL    string   `env:"LARKPAL_EXTERNAL_URL"`
	AllowedOrigins []string `env:"LARKPAL_ALLOWED_ORIGINS"`

	APISecret     string        `env:"LARKPAL_API_SECRET"`
	JWTSecret     string        `env:"LARKPAL_CHAT_JWT_SECRET"`
	EncryptionKey string        `env:"LARKPAL_ENCRYPTION_KEY"`
	TokenLife     time.Duration `env:"LARKPAL_TOKEN_LIFE" envDefault:"24h"`

	DatabaseURL string `env:"LARKPAL_DATABASE_URL"`
	RedisURL    string `env:"LARKPAL_REDIS_URL"`
	RedisPrefix string `env:"LARKPAL_REDIS_PREFIX" envDefault:"larkpal:"`

	TenantNetworks []netip.Prefix `env:"LARKPAL_TENANT_NETWORKS"`

	FlushInterval      time.Duration `env:"LARKPAL_FLUSH_INTERVAL" envDefault:"40ms"`
	PingInterval       time.Duration `env:"LARKPAL_PING_INTERVAL" envDefault:"30s"`
	MaxUserConnections int           `env:"LARKPAL_MAX_USER_CONNECTIONS" envDefault:"256"`
	ShutdownGrace      time.Duration `env:"LARKPAL_SHUTDOWN_GRACE" envDefault:"15s"`

	MaxAnonymousConnections int `env:"LARKPAL_MAX_ANONYMOUS_CONNECTIONS" envDefault:"8192"`
	BodyMemoryMB            int `env:"LARKPAL_BODY_MEMORY_MB" envDefault:"256"`

	LogLevel  slog.Level `env:"LARKPAL_LOG_LEVEL" envDefault:"info"`
	LogFormat string     `env:"LARKPAL_LOG_FORMAT" envDefault:"text"`

	RuntimeName   string `env:"LARKPAL_RUNTIME"`
	CompletionDir string `env:"LARKPAL_COMPLETION_CWD"`

	APIConfig
	AgentConfig
	ClaudeConfig
	FeishuConfig
	KitConfig
	KnowledgeConfig
	TaskConfig
	ToolConfig
}

// LoadConfig reads a Config from variables, and from nothing else. An error names the variable at fault.
func LoadConfig(vars map[string]string) (Config, error) {
	given := map[string]string{} // never nil, which would mean the process's own
	for name, value := range vars {
		given[name] = strings.TrimSpace(value)
	}
	cfg, err := env.ParseAsWithOptions[Config](env.Options{Environment: given})
	if unreadable, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Config]().FieldByName(unreadable.Name)
		err = fmt.Errorf("%s: %w", field.Tag.Get("env"), unreadable.Err)
	}
	if err != nil {
		return Config{}, err
	}
	for name, path := range map[string]*string{
		"LARKPAL_WORKSPACE": &cfg.Workspace, "LARKPAL_COMPLETION_CWD": &cfg.CompletionDir, "LARKPAL_CC_PATH": &cfg.ClaudePath,
	} {
		if rest, ok := strings.CutPrefix(*path, "~/"); ok {
			if cfg.Home == "" {
				return Config{}, fmt.Errorf("set HOME, or give %s without ~", name)
			}
			*path = filepath.Join(cfg.Home, rest)
		}
	}
	return cfg, cfg.check()
}

func (c *Config) check() error {
	var errs faults
	require := errs.require
	require(c.Workspace != "", "LARKPAL_WORKSPACE must name a folder")
	require(c.RedisURL == "" || c.DatabaseURL != "", "LARKPAL_REDIS_URL needs LARKPAL_DATABASE_URL: nodes that each have a SQLite file of their own would not share conversations")
	require(c.TokenLife >= time.Second, "LARKPAL_TOKEN_LIFE must be 1s or more")
	require(c.FlushInterval == 0 || time.Millisecond <= c.FlushInterval && c.FlushInterval <= time.Second, "LARKPAL_FLUSH_INTERVAL must be 0, or from 1ms to 1s")
	require(c.PingInterval >= 100*time.Millisecond, "LARKPAL_PING_INTERVAL must be 100ms or more")
	require(c.MaxUserConnections > 0, "LARKPAL_MAX_USER_CONNECTIONS must be 1 or more")
	require(c.MaxAnonymousConnections > 0, "LARKPAL_MAX_ANONYMOUS_CONNECTIONS must be 1 or more")
	require(0 < c.BodyMemoryMB && c.BodyMemoryMB <= 1<<20, "LARKPAL_BODY_MEMORY_MB must be from 1 to 1048576")
	require(c.ShutdownGrace >= 0, "LARKPAL_SHUTDOWN_GRACE must not be negative")
	require(c.LogFormat == "text" || c.LogFormat == "json", "LARKPAL_LOG_FORMAT must be text or json")
	require(c.PublicURL == "" || originOf(c.PublicURL) != "", "LARKPAL_PUBLIC_URL must be a URL such as https://chat.example.com")
	require(c.ExternalURL == "" || originOf(c.ExternalURL) != "", "LARKPAL_EXTERNAL_URL must be a URL such as https://chat.example.com")
	for _, origin := range c.AllowedOrigins {
		require(strings.TrimSpace(origin) == "" || originOf(origin) != "", "LARKPAL_ALLOWED_ORIGINS must list origins such as https://app.example.com, or be *")
	}
	return errors.Join(errs...)
}

func (c *Config) budgetLimits() budget.Limits {
	const besideStreams = 256 // an event stream is a request too
	return budget.Limits{Anonymous: c.MaxAnonymousConnections, Requests: c.MaxUserConnections + besideStreams, Bytes: c.BodyMemoryMB << 20}
}

// Address is where the server listens, as host:port.
func (c *Config) Address() string { return net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) }

// URL is where a browser finds the server.
func (c *Config) URL() string {
	return strings.TrimRight(cmp.Or(c.PublicURL, c.ExternalURL, c.LocalURL()), "/")
}

// LocalURL is where a program on the same machine finds the server.
func (c *Config) LocalURL() string {
	local := *c
	if net.ParseIP(c.Host).IsUnspecified() {
		local.Host = "localhost"
	}
	return "http://" + local.Address()
}

// origins returns the origins of the pages that may use the API, besides the server's own address.
func (c *Config) origins() []string {
	var origins []string
	for _, page := range append([]string{c.PublicURL, c.ExternalURL}, c.AllowedOrigins...) {
		if origin := originOf(page); origin != "" {
			origins = append(origins, origin)
		}
	}
	return origins
}

// originOf returns a URL as a browser would name its origin, or "" if it has none.
func originOf(page string) string {
	if page = strings.TrimSpace(page); page == "*" {
		return page
	}
	u, err := url.Parse(page)
	if err != nil || u.Scheme == "" || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

func (c *Config) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	switch {
	case c.Log != nil:
		return c.Log
	case c.LogFormat == "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	default:
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
}
