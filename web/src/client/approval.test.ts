import { expect, test } from "vitest";
import { answerOf, NO_CHOICE, pick, write } from "./approval";

test("a single answer is the last thing picked or typed", () => {
  const question = { question: "Tea?" };
  const black = pick(question, pick(question, NO_CHOICE, "green"), "black");
  expect(answerOf(black)).toBe("black");
  const typed = write(question, black, " 乌龙 ");
  expect(answerOf(typed)).toBe("乌龙");
  expect(answerOf(pick(question, typed, "green"))).toBe("green");
  expect(answerOf(pick(question, black, "black"))).toBe("");
});

test("several options and typed text make one answer", () => {
  const question = { question: "Teas?", multiple: true };
  const choice = ["green", "black", "white", "black"].reduce((held, tea) => pick(question, held, tea), NO_CHOICE);
  expect(answerOf(write(question, choice, "乌龙"))).toBe("green, white, 乌龙");
});
