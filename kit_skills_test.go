package larkpal_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

const reportSkill = "---\nname: report\ndescription: 写周报\nlicense: MIT\n---\nBe brief.\n"

func manageSkills(n *node, method, path string, body any, header ...string) *chattest.Response {
	n.T.Helper()
	return n.Anonymous().Do(method, "/api/skills"+path, body, append(header, "X-Internal-Secret", secret)...)
}

func skillText(t *testing.T, s run.Skill, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	must(t, err)
	return string(data)
}

type zipEntry struct {
	name, text string
	mode       fs.FileMode
}

func zipOf(t *testing.T, entries ...zipEntry) string {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		header.SetMode(e.mode | 0o644)
		file, err := writer.CreateHeader(header)
		must(t, err)
		_, err = file.Write([]byte(e.text))
		must(t, err)
	}
	must(t, writer.Close())
	return archive.String()
}

func TestKitSkillsReachEveryNode(t *testing.T) {
	onOneNodeAndAcross(t, reportKit, func(t *testing.T, a, b *node) {
		alice := b.User("alice")
		alice.Do("GET", "/api/skills", nil).WantError(http.StatusForbidden, 10002)
		draft := object{"content": reportSkill, "files": []object{{"name": "data/a.bin", "contentBase64": "AP8="}}}
		manageSkills(a, "POST", "", draft).Want(http.StatusCreated)
		manageSkills(b, "POST", "", draft).WantError(http.StatusConflict, 10005)
		contains(t, "the skill", manageSkills(b, "GET", "/report", nil).JSON, `{"description": "写周报", "files": [{"name": "data/a.bin", "contentBase64": "AP8="}]}`)
		wantMention(t, manageSkills(b, "GET", "", nil), `"name":"report"`)

		first := kitOf(alice, "")
		wantKit(t, "the next kit", kitOf(alice, ""), first)
		equal(t, "on the node that runs", strings.HasPrefix(first.Skills[0].Dir, b.Config.Workspace), true)

		manageSkills(a, "PUT", "/report", object{"name": "other", "content": "x"}).WantError(http.StatusBadRequest, 10000)
		manageSkills(a, "PUT", "/report", object{"description": "When: weekly"}).Want(http.StatusOK)
		manageSkills(a, "PUT", "/report", object{"content": "Be long.\r\n"}).Want(http.StatusOK)
		second := kitOf(alice, "").Skills[0]
		equal(t, "the new version", skillText(t, second, "SKILL.md"), "---\ndescription: 'When: weekly'\nlicense: MIT\nname: report\n---\nBe long.\n")
		equal(t, "its other file", skillText(t, second, "data/a.bin"), "\x00\xff")
		equal(t, "the old version", skillText(t, first.Skills[0], "SKILL.md"), reportSkill)

		archive := string(manageSkills(a, "GET", "/report/archive", nil).Want(http.StatusOK).Body)
		manageSkills(a, "DELETE", "/report", nil).Want(http.StatusNoContent)
		wantKit(t, "after a delete", kitOf(alice, ""), run.Kit{})
		for _, method := range []string{"GET", "PUT", "DELETE"} {
			manageSkills(b, method, "/report", object{"content": "x"}).WantError(http.StatusNotFound, 10003)
			manageSkills(b, method, "/a%00", object{"content": "x"}).WantError(http.StatusNotFound, 10003)
		}
		manageSkills(a, "POST", "/upload", archive).Want(http.StatusCreated)
		wantKit(t, "restored from its archive", kitOf(alice, "").Skills, []run.Skill{second})
	})
}

func TestKitSkillsAsPeopleZipThem(t *testing.T) {
	t.Parallel()
	n := start(t, reportKit)
	const notes = "参考/模板.md"
	plain := zipOf(t, zipEntry{"SKILL.md", reportSkill, 0}, zipEntry{notes, "标题\n", 0}, zipEntry{"run.sh", "true", 0o100})
	version := manageSkills(n, "POST", "/upload", plain).Want(http.StatusCreated).Text("version")
	unpacked := kitOf(n.User("alice"), "").Skills[0]
	equal(t, "a file", skillText(t, unpacked, notes), "标题\n")
	script, err := os.Stat(filepath.Join(unpacked.Dir, "run.sh"))
	must(t, err)
	equal(t, "a script's mode", script.Mode()&0o700, 0o500)

	for from, archive := range map[string]string{
		"macOS": zipOf(t, zipEntry{"report/", "", fs.ModeDir}, zipEntry{"report/skill.md", reportSkill, 0}, zipEntry{"report/" + notes, "标题\n", 0},
			zipEntry{"report/run.sh", "true", 0o100}, zipEntry{"report/.DS_Store", "x", 0}, zipEntry{"__MACOSX/report/._skill.md", "x", 0}),
		"Windows": zipOf(t, zipEntry{savedAs(t, gbk, `周报\Skill.md`), savedAs(t, notepadUTF16, reportSkill), 0},
			zipEntry{savedAs(t, gbk, `周报\参考\模板.md`), savedAs(t, gbk, "标题\n"), 0}, zipEntry{savedAs(t, gbk, `周报\run.sh`), "true", 0o100}),
	} {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		file, err := form.CreateFormFile("file", "report.zip")
		must(t, err)
		fmt.Fprint(file, archive)
		must(t, form.Close())
		answer := manageSkills(n, "POST", "/upload?overwrite=true", body.String(), "Content-Type", form.FormDataContentType())
		equal(t, "the version from "+from, answer.Want(http.StatusOK).Text("version"), version)
	}
}

func TestKitRefusesBadSkills(t *testing.T) {
	t.Parallel()
	n := start(t, reportKit)
	with := func(entries ...zipEntry) string {
		return zipOf(t, append(entries, zipEntry{"SKILL.md", reportSkill, 0})...)
	}
	// claiming returns an archive whose first file, of 4 KiB, is said to have another size.
	claiming := func(size string) string {
		archive := with(zipEntry{"big", strings.Repeat("0", 4096), 0})
		const sizeInDirectory = 24
		at := strings.Index(archive, "PK\x01\x02") + sizeInDirectory
		return archive[:at] + size + archive[at+len(size):]
	}
	var many []zipEntry
	for i := range 1000 {
		many = append(many, zipEntry{name: fmt.Sprint(i, "/"), mode: fs.ModeDir}, zipEntry{name: fmt.Sprint(i, "/f")})
	}
	for _, c := range []struct{ archive, want string }{
		{"not a zip", "not a whole zip"},
		{with()[:100], "not a whole zip"},
		{with(zipEntry{name: "../out"}), `"../out" is not a plain path`},
		{with(zipEntry{name: `a\..\..\out`}), "not a plain path"},
		{with(zipEntry{name: "/out"}), "not a plain path"},
		{with(zipEntry{name: "C:/out"}), "not a plain path"},
		{with(zipEntry{"link", "..", fs.ModeSymlink}), `"link" is a link`},
		{with(zipEntry{name: "a"}, zipEntry{name: "A"}), "two files named"},
		{with(zipEntry{name: "a"}, zipEntry{name: "a/b"}), "both a file and a folder"},
		{with(many...), "at most 1000 files"},
		{claiming("\x00\x00\x00\x70"), "once unpacked"},
		{claiming("\x01\x00\x00\x00"), `"big" cannot be read`},
		{zipOf(t, zipEntry{"a/SKILL.md", reportSkill, 0}, zipEntry{"b/SKILL.md", reportSkill, 0}), "needs one SKILL.md"},
		{zipOf(t, zipEntry{"SKILL.md", "# No front matter", 0}), "a name and a description"},
		{zipOf(t, zipEntry{"SKILL.md", "---\nname: a\ndescription: b: c\n---\n", 0}), "line 3"},
		{zipOf(t, zipEntry{"SKILL.md", "---\nname: ../a\ndescription: b\n---\n", 0}), "a skill's name is"},
	} {
		answer := manageSkills(n, "POST", "/upload", c.archive)
		equal(t, "the code for "+c.want, answer.JSON["code"], 10000.)
		wantMention(t, answer.Text("message"), c.want)
	}
	for want, file := range map[string]object{
		"not base64":       {"name": "a", "contentBase64": "?"},
		"no contentBase64": {"name": "a", "content": "x"},
		"not a plain path": {"name": "../a", "contentBase64": ""},
	} {
		wantMention(t, manageSkills(n, "POST", "", object{"content": reportSkill, "files": []object{file}}).WantError(http.StatusBadRequest, 10000), want)
	}
	misnamed := manageSkills(n, "POST", "", object{"name": "a b", "description": "c", "content": "d"})
	equal(t, "the field at fault", column(misnamed.JSON["errors"], "field"), "name")
	equal(t, "what was stored", string(manageSkills(n, "GET", "", nil).Body), `{"skills":[]}`+"\n")
}

func TestKitRemovesOldVersionsOfSkills(t *testing.T) {
	t.Parallel()
	n := start(t, reportKit)
	var dirs []string
	for _, version := range []string{"old", "lately used", "current"} {
		manageSkills(n, "POST", "?overwrite=true", object{"content": reportSkill + version})
		dirs = append(dirs, kitOf(n.User("alice"), "").Skills[0].Dir)
	}
	n.Stop()
	for _, dir := range []string{dirs[0], dirs[2]} {
		must(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-25*time.Hour)))
	}
	n = serve(t, n.Config)
	var left []string
	chattest.Eventually(t, "one is gone", func() bool {
		left, _ = filepath.Glob(filepath.Join(filepath.Dir(dirs[0]), "*"))
		return len(left) < len(dirs)
	})
	wantKit(t, "what is left", left, []string{min(dirs[1], dirs[2]), max(dirs[1], dirs[2])})

	must(t, os.RemoveAll(filepath.Dir(dirs[0])))
	equal(t, "after the folder is lost", skillText(t, kitOf(n.User("alice"), "").Skills[0], "SKILL.md"), reportSkill+"current")
}
