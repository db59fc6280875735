import { texts } from "../language";

export const t = texts(
  {
    signInTitle: "Sign in to LarkPal",
    signInHint: "Run this where the server runs, then open the link that it prints.",
    tokenLabel: "Or paste a token or a link",
    signIn: "Sign in",
    signingIn: "Signing in…",
  },
  {
    signInTitle: "登录 LarkPal",
    signInHint: "在服务器上运行下面的命令，然后打开它输出的链接。",
    tokenLabel: "或者粘贴令牌或链接",
    signIn: "登录",
    signingIn: "登录中…",
  },
);
