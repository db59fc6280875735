package gateway

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/kit/skill"
	"github.com/larkpal/larkpal/protocol"
)

const maxSkillRequest = 16 << 20

// Skills is /api/skills, for the operator. All fields are required.
type Skills struct {
	Gate
	Library *skill.Library
}

// Mount adds the routes to a router.
func (s *Skills) Mount(router *mux.Router) {
	route := func(method, path string, handle handler) {
		s.under(router, "/api/skills").verified(method, path, s.Auth.VerifyOrSecret, func(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
			if !caller.IsOperator() {
				return protocol.Errorf(protocol.CodeForbidden, "only the operator may manage skills")
			}
			return handle(w, r)
		})
	}
	route(http.MethodGet, "", s.list)
	route(http.MethodPost, "", s.create)
	route(http.MethodPost, "/upload", s.upload)
	route(http.MethodGet, "/{name}", s.read)
	route(http.MethodPut, "/{name}", s.update)
	route(http.MethodDelete, "/{name}", s.remove)
	route(http.MethodGet, "/{name}/archive", s.download)
}

func (s *Skills) list(w http.ResponseWriter, r *http.Request) error {
	skills, err := s.Library.List(r.Context())
	if err == nil {
		api.WriteJSON(w, http.StatusOK, map[string]any{"skills": skills})
	}
	return err
}

// skillFile is a file beside SKILL.md, as a client sends it and gets it back.
type skillFile struct {
	Path       string `json:"name"`
	Data       []byte `json:"contentBase64"`
	Executable bool   `json:"executable,omitempty"`
}

func (s *Skills) read(w http.ResponseWriter, r *http.Request) error {
	found, err := s.Library.Get(r.Context(), mux.Vars(r)["name"])
	if err != nil {
		return err
	}
	files := make([]skillFile, len(found.Files))
	for i, f := range found.Files {
		files[i] = skillFile(f)
	}
	api.WriteJSON(w, http.StatusOK, struct {
		skill.Info
		Content string      `json:"content"`
		Files   []skillFile `json:"files"`
	}{found.Info, found.Manifest, files})
	return nil
}

func (s *Skills) download(w http.ResponseWriter, r *http.Request) error {
	found, err := s.Library.Get(r.Context(), mux.Vars(r)["name"])
	if err != nil {
		return err
	}
	archive, err := found.Zip()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": found.Name + ".zip"}))
	_, _ = w.Write(archive) // it fails only if the client has gone
	return nil
}

func readSkillDraft(w http.ResponseWriter, r *http.Request) (skill.Draft, error) {
	var body struct {
		Name        string      `json:"name"`
		Description string      `json:"description"`
		Content     string      `json:"content"`
		Files       []skillFile `json:"files"`
	}
	if err := api.ReadLargeJSON(w, r, &body, maxSkillRequest); err != nil {
		return skill.Draft{}, err
	}
	draft := skill.Draft{Name: body.Name, Description: body.Description, Content: body.Content}
	if body.Files != nil {
		draft.Files = make([]skill.File, len(body.Files))
	}
	for i, f := range body.Files {
		if f.Data == nil {
			return skill.Draft{}, protocol.Errorf(protocol.CodeInvalid, "the file %.255q has no contentBase64", f.Path)
		}
		draft.Files[i] = skill.File(f)
	}
	return draft, nil
}

func (s *Skills) create(w http.ResponseWriter, r *http.Request) error {
	draft, err := readSkillDraft(w, r)
	if err != nil {
		return err
	}
	if draft.Content == "" {
		return protocol.Errorf(protocol.CodeInvalid, "content is required: the text of SKILL.md")
	}
	created, err := draft.Skill()
	if err != nil {
		return err
	}
	return s.add(w, r, created)
}

func (s *Skills) upload(w http.ResponseWriter, r *http.Request) error {
	archive, err := readUploadedFile(w, r, maxSkillRequest)
	if err != nil {
		return err
	}
	uploaded, err := skill.FromZip(archive)
	if err != nil {
		return err
	}
	return s.add(w, r, uploaded)
}

// readUploadedFile returns the first file of a multipart form, or else the body.
func readUploadedFile(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	body, err := api.ReadBody(w, r, limit)
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil || mediaType != "multipart/form-data" {
		return body, err
	}
	form := multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
		if file, err := io.ReadAll(part); err == nil && part.FileName() != "" {
			return file, nil
		}
	}
	return nil, protocol.Errorf(protocol.CodeInvalid, "the form has no whole file")
}

func (s *Skills) add(w http.ResponseWriter, r *http.Request, added *skill.Skill) error {
	info, isNew, err := s.Library.Add(r.Context(), added, r.URL.Query().Get("overwrite") == "true")
	if err != nil {
		return err
	}
	status := http.StatusOK
	if isNew {
		status = http.StatusCreated
	}
	api.WriteJSON(w, status, info)
	return nil
}

func (s *Skills) update(w http.ResponseWriter, r *http.Request) error {
	draft, err := readSkillDraft(w, r)
	if err != nil {
		return err
	}
	if draft.Content == "" && draft.Description == "" && draft.Files == nil {
		return protocol.Errorf(protocol.CodeInvalid, "give the content, the description or the files to change")
	}
	info, err := s.Library.Update(r.Context(), mux.Vars(r)["name"], draft)
	if err == nil {
		api.WriteJSON(w, http.StatusOK, info)
	}
	return err
}

func (s *Skills) remove(w http.ResponseWriter, r *http.Request) error {
	err := s.Library.Delete(r.Context(), mux.Vars(r)["name"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
