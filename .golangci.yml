version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        protocol:
          files: ["**/protocol/*.go", "!$test"]
          deny:
            - pkg: github.com/larkpal/larkpal
              desc: protocol imports nothing else of ours
        hub:
          files: ["**/hub/*.go", "**/hub/**/*.go", "!$test"]
          deny:
            - pkg: github.com/larkpal/larkpal/adapters
              desc: the hub declares interfaces that adapters implement
            - pkg: github.com/larkpal/larkpal/http
              desc: the hub knows no HTTP
            - pkg: github.com/larkpal/larkpal/store
              desc: the hub knows no SQL
            - pkg: net/http
              desc: the hub knows no HTTP
            - pkg: database/sql
              desc: the hub knows no SQL
  exclusions:
    presets: [std-error-handling]
    paths: [web/node_modules]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/larkpal/larkpal]
