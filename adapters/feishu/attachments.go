package feishu

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gabriel-vasile/mimetype"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/rest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	maxStem      = 180 // bytes of a file's name
	maxExtension = 16
	// maxLoads is how many prompts' files are in memory at once. It also keeps slow
	// downloads from taking all the turns that the app has for sending.
	maxLoads = 4
)

// download fetches resources as a prompt's files.
func (b *Bot) download(ctx context.Context, resources []resource) (files []run.File, err error) {
	if len(resources) > run.MaxFiles {
		return nil, protocol.Errorf(protocol.CodeInvalid, "a prompt can have at most %d files", run.MaxFiles)
	}
	size, taken := 0, map[string]bool{}
	for _, r := range resources {
		data, err := b.api.Download(ctx, r.message, r.kind, r.key)
		switch size += len(data); {
		case size > run.MaxFileBytes, errors.As(err, new(*http.MaxBytesError)):
			return nil, protocol.TooLarge("the files together", run.MaxFileBytes)
		case err != nil && rest.FaultOf(err) != rest.Passing:
			return nil, errors.Join(errNoAttachment, err)
		case err != nil:
			return nil, err
		}
		stem, extension := r.plainName(data)
		name := stem + extension
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
		}
		taken[strings.ToLower(name)] = true
		files = append(files, run.File{Name: name, Data: data})
	}
	return files, nil
}

var errNoAttachment = protocol.Errorf(protocol.CodeNotFound, "Feishu does not let the bot have the attachment")

// plainName returns a name that is one path element, whatever the sender called the file.
func (r resource) plainName(data []byte) (stem, extension string) {
	name := strings.TrimSpace(path.Base(strings.Map(func(c rune) rune {
		switch {
		case c == '\\':
			return '/'
		case unicode.IsControl(c):
			return -1
		default:
			return c
		}
	}, r.name)))
	if strings.Trim(name, "./") == "" || !filepath.IsLocal(name) {
		// The key keeps it from replacing an earlier one in the working directory.
		return fmt.Sprintf("%s-%08x", r.kind, crc32.ChecksumIEEE([]byte(r.key))), mimetype.Detect(data).Extension()
	}
	if extension = path.Ext(name); len(extension) > maxExtension {
		extension = ""
	}
	return card.Shorten(strings.TrimSuffix(name, extension), maxStem), extension
}
