export function greet(name: string): string {
  return `Hej, ${name}!`;
}

export function unused(): string {
  return "shaken out";
}
