package run

import (
	"context"
	"fmt"
	"mime"
	"path/filepath"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/larkpal/larkpal/protocol"
)

// Limits on the files of one run.
const (
	MaxFiles      = 100
	MaxFileBytes  = 64 << 20 // all attachments together
	MaxResultFile = 16 << 20
)

// File is an attachment on its way in.
type File struct {
	Name string
	Data []byte
}

// AttachmentBlob names the blob with one of a run's attachments.
func AttachmentBlob(run string, index int) string {
	return fmt.Sprintf("hub/%s/attachment/%d", run, index)
}

// ResultBlob names the blob with a run's result file.
func ResultBlob(run string) string { return "hub/" + run + "/result" }

func checkFiles(files []File) error {
	if len(files) > MaxFiles {
		return protocol.Errorf(protocol.CodeInvalid, "a prompt can have at most %d files", MaxFiles)
	}
	size, names := 0, map[string]bool{}
	for _, f := range files {
		if err := CheckName("a file's name", f.Name); err != nil {
			return err
		}
		name := strings.ToLower(f.Name) // as some file systems see it
		switch size += len(f.Data); {
		case !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, `/\`):
			return protocol.Errorf(protocol.CodeInvalid, "%q is not a plain file name", f.Name)
		case names[name]:
			return protocol.Errorf(protocol.CodeInvalid, "two files are named %q", f.Name)
		case f.Data == nil:
			return protocol.Errorf(protocol.CodeInvalid, "the file %q has no content", f.Name)
		case size > MaxFileBytes:
			return protocol.TooLarge("the files together", MaxFileBytes)
		}
		names[name] = true
	}
	return nil
}

// describe goes by each file's content, since a model refuses an image whose type is misstated.
func describe(files []File) (attachments []protocol.Attachment) {
	for _, f := range files {
		mediaType, _, _ := mime.ParseMediaType(mimetype.Detect(f.Data).String())
		attachments = append(attachments, protocol.Attachment{Name: f.Name, MediaType: mediaType, Size: len(f.Data)})
	}
	return attachments
}

// conversationBlobs is the Blobs of one run.
type conversationBlobs struct {
	store BlobStore
	run   *protocol.Run
}

func (b conversationBlobs) Size(ctx context.Context, name string) (int64, error) {
	return b.store.BlobSize(ctx, b.run.Conversation, name)
}

func (b conversationBlobs) Read(ctx context.Context, name string) ([]byte, error) {
	return b.store.ReadBlob(ctx, b.run.Conversation, name)
}

func (b conversationBlobs) Write(ctx context.Context, name string, offset int64, data []byte) error {
	return b.store.WriteBlob(ctx, b.run, name, offset, data)
}
