package claudecode

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

// The API takes 5 MB of base64 in an image and 32 MB in a request. A larger
// image is left to the Read tool, which scales it down.
const (
	maxImage  = 3 << 20
	maxImages = 12 << 20
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// promptMessage shows the model the prompt's images, and tells it where all of the attachments are.
func promptMessage(prompt protocol.Prompt, dir string) (object, error) {
	var blocks []object
	var paths strings.Builder
	room := maxImages
	for _, a := range prompt.Attachments {
		path := filepath.Join(dir, a.Name)
		fmt.Fprintf(&paths, "\n- %s (%s, %d bytes)", path, a.MediaType, a.Size)
		if !slices.Contains(imageTypes, a.MediaType) || a.Size > min(maxImage, room) {
			continue
		}
		data, err := readInside(dir, a.Name)
		if err != nil {
			return nil, err
		}
		room -= len(data)
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": a.MediaType, "data": data}})
	}
	if paths.Len() > 0 {
		blocks = append(blocks, textBlock("Attached files:"+paths.String()))
	}
	return userMessage(append(blocks, textBlock(prompt.Text))), nil
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func readInside(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}
