import { ChatPage } from "./chat/ChatPage";
import type { Auth } from "./client/auth";
import { SignIn } from "./SignIn";
import { useStore } from "./ui/useStore";

export function App({ auth }: { auth: Auth }) {
  const { token } = useStore(auth);
  return token ? <ChatPage key={token} token={token} auth={auth} /> : <SignIn auth={auth} />;
}
