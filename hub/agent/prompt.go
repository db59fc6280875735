package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Limits on the images that a model is shown with one prompt.
const (
	maxImages     = 8
	maxImageBytes = 10 << 20 // together
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// promptMessage returns a run's own prompt, with the images that are within the limits.
func promptMessage(ctx context.Context, req run.Request) (Message, error) {
	var images []Image
	shown, room := map[string]bool{}, maxImageBytes
	for i, a := range req.Prompt.Attachments {
		if !slices.Contains(imageTypes, a.MediaType) || len(images) == maxImages || a.Size > room {
			continue
		}
		data, err := req.Blobs.Read(ctx, run.AttachmentBlob(req.Run, i))
		if err != nil {
			return Message{}, err
		}
		images, shown[a.Name], room = append(images, Image{MediaType: a.MediaType, Data: data}), true, room-a.Size
	}
	return Message{Role: protocol.RoleUser, Text: promptText(req.Prompt, shown), Images: images}, nil
}

// promptText follows a prompt with notes on its files. The images named in shown go with it.
func promptText(prompt protocol.Prompt, shown map[string]bool) string {
	var notes []string
	for _, a := range prompt.Attachments {
		remark := ""
		if shown[a.Name] {
			remark = ", shown with this message"
		} else if strings.HasPrefix(a.MediaType, "image/") {
			remark = ", not shown here"
		}
		notes = append(notes, fmt.Sprintf("[Attached in the working directory: %q, %s, %d bytes%s.]", a.Name, a.MediaType, a.Size, remark))
	}
	if name := prompt.Options.ResultFile; name != "" {
		notes = append(notes, fmt.Sprintf("[Write the result to the file %q in the working directory.]", name))
	}
	return paragraphs(prompt.Text, strings.Join(notes, "\n"))
}
