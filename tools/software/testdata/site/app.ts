import { greet } from "./lib/greet";
import settings from "./settings.json";

console.log(greet(settings.name));
