import type { Span } from "../../util/text.ts";

/** Unbroken, or in the groups that cards are printed in. Not part of a longer number, a decimal or an identifier. */
const CANDIDATE = /(?<![\w.-]|\d )(?:\d{14,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w]|[.-]\d)/g;

/** Visa, Mastercard, American Express, Discover, JCB, Diners Club and UnionPay, each with its lengths. */
const ISSUED =
  /^(?:4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|(?:6011|6[245]\d\d|35[2-8]\d)\d{12,15}|3[068]\d{12})$/;

/** The payment card numbers in a text. */
export function findCards(text: string): Span[] {
  return Array.from(text.matchAll(CANDIDATE)).flatMap(({ 0: written, index }) => {
    const digits = written.replace(/\D/g, "");
    return ISSUED.test(digits) && passesLuhn(digits) ? { start: index, end: index + written.length } : [];
  });
}

function passesLuhn(digits: string): boolean {
  const sum = [...digits].reverse().reduce((total, digit, place) => {
    const value = Number(digit) * (place % 2 === 1 ? 2 : 1);
    return total + (value > 9 ? value - 9 : value);
  }, 0);
  return sum % 10 === 0;
}
