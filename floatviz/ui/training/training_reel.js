// Hands one finished run to the player. It draws nothing.

import { receive } from "./training_player.js";

export default function ({ data }) {
  receive(data);
}
