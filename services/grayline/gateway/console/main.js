import { followLive } from "./core/live.js";
import { followLinks } from "./core/router.js";
import { listenToKeys } from "./shell/keys.js";
import { drawFrame } from "./shell/frame.js";
import { startStage } from "./shell/stage.js";
import { listenForTips } from "./shell/tooltip.js";
import { VIEWS } from "./views/index.js";

drawFrame(VIEWS);
followLinks();
listenToKeys(VIEWS);
listenForTips();
startStage(VIEWS);
followLive();
