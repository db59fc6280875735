package larkpal

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/larkpal/larkpal/adapters/document"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/store"
)

// KnowledgeConfig is the part of a [Config] for knowledge bases. docs/knowledge.md explains each variable.
type KnowledgeConfig struct {
	IndexConcurrency int `env:"LARKPAL_INDEX_CONCURRENCY" envDefault:"2"`
	KnowledgeCacheMB int `env:"LARKPAL_KNOWLEDGE_CACHE_MB" envDefault:"1024"`
}

func (s *Server) startKnowledge(_ context.Context, cfg *Config) error {
	if cfg.IndexConcurrency < 0 || cfg.KnowledgeCacheMB < 0 {
		return errors.New("LARKPAL_INDEX_CONCURRENCY and LARKPAL_KNOWLEDGE_CACHE_MB must not be negative")
	}
	cacheDir, err := filepath.Abs(filepath.Join(cfg.Workspace, ".cache"))
	if err != nil {
		return err
	}
	s.knowledge = knowledge.New(knowledge.Config{
		Catalog: s.catalog, Models: s.models, Store: store.Knowledge{Store: s.store}, Hub: s.hub, Log: s.log,
		Parse:   document.Parser{CacheDir: cacheDir, Limits: document.DefaultLimits}.Parse,
		Workers: cfg.IndexConcurrency, CacheBytes: cfg.KnowledgeCacheMB << 20,
	})
	s.onClose(s.knowledge.Close)
	s.v1.AddKnowledge(s.knowledge)
	return nil
}

func (s *Server) knowledgeBuiltin() registry.Builtin {
	return registry.Builtin{
		Tool: s.knowledge.Tool("", nil), DisplayName: "Knowledge search", Knowledge: knowledge.Kind,
		Bind: func(tenant string, bases []string) tool.Func { return s.knowledge.Tool(tenant, bases).Call },
	}
}
