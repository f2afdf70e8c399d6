from .data import Data as Data
from .data import prepare as prepare
from .train import State as State
from .train import finish as finish
from .train import init as init
from .train import step as step
