from .data import Data as Data
from .data import prepare as prepare
from .steps import State as State
from .steps import explain as explain
from .steps import finish as finish
from .steps import fold_in as fold_in
from .steps import init as init
from .steps import step as step
