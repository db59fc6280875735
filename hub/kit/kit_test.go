package kit_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/kit"
	"github.com/larkpal/larkpal/hub/kit/skill"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
)

var alice = protocol.User{Tenant: "acme", OpenID: "alice"}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*kit.Outfitter
	store *store.Store
	vault *kit.Vault
	home  string
}

func newFixture(t testing.TB) fixture {
	t.Helper()
	home := t.TempDir()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(home, "test.db"))
	check(t, err)
	t.Cleanup(func() { db.Close() })
	block, err := aes.NewCipher(make([]byte, 32))
	check(t, err)
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	check(t, err)
	vault := kit.NewVault(db, gcm)
	outfitter, err := kit.New(kit.Config{Home: home, Workspace: home, Skills: db, Vault: vault, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	return fixture{outfitter, db, vault, home}
}

// furnish adds a skill, and a server that needs a credential which alice has.
func (f fixture) furnish(t testing.TB) fixture {
	t.Helper()
	check(t, os.Mkdir(filepath.Join(f.home, ".claude"), 0o700))
	servers := `{"mcpServers": {"git": {"command": "git-mcp", "env": {"GIT_TOKEN": "${credential:git}"}}}}`
	check(t, os.WriteFile(filepath.Join(f.home, ".claude", "mcp-servers.json"), []byte(servers), 0o600))
	check(t, f.vault.Set(t.Context(), alice, "git", "hunter2"))
	s, err := skill.Draft{Name: "report", Description: "Writes reports", Content: "Be brief."}.Skill()
	check(t, err)
	_, _, err = f.Skills().Add(t.Context(), s, false)
	check(t, err)
	return f
}

func TestRunsAtOnceGetEqualKits(t *testing.T) {
	f := newFixture(t).furnish(t)
	const runs = 16
	kits := make(chan any)
	for range runs {
		go func() {
			got, err := f.Kit(t.Context(), alice, protocol.Prompt{})
			if err != nil || len(got.Skills) != 1 || len(got.MCPServers) != 1 {
				t.Errorf("got %+v, %v", got, err)
			}
			kits <- got
		}()
	}
	first := <-kits
	for range runs - 1 {
		if got := <-kits; !reflect.DeepEqual(got, first) {
			t.Errorf("got %+v, and also %+v", first, got)
		}
	}
}

func TestCiphertextIsBoundToItsUserAndName(t *testing.T) {
	f := newFixture(t).furnish(t)
	check(t, f.vault.Set(t.Context(), alice, "wiki", "other"))
	sealed, err := f.store.Credentials(t.Context(), alice)
	check(t, err)
	if bytes.Contains(sealed["git"], []byte("hunter2")) {
		t.Error("the value is stored in the clear")
	}
	for user, misplaced := range map[protocol.User][]byte{
		{Tenant: "acme", OpenID: "bob"}: sealed["git"], {Tenant: "other", OpenID: "alice"}: sealed["git"], alice: sealed["wiki"],
	} {
		_, err := f.store.SaveCredential(t.Context(), user, "git", misplaced, 2)
		check(t, err)
		if _, err := f.Kit(t.Context(), user, protocol.Prompt{}); err == nil || !strings.Contains(err.Error(), "cannot be decrypted") {
			t.Errorf("%v: got %v, want a refusal", user, err)
		}
	}
}

func BenchmarkKit(b *testing.B) {
	for name, f := range map[string]fixture{"empty": newFixture(b), "furnished": newFixture(b).furnish(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := f.Kit(b.Context(), alice, protocol.Prompt{UserID: "u1"})
				check(b, err)
			}
		})
	}
}
