from .steps import SCORERS as SCORERS
from .steps import explain as explain
from .steps import finish as finish
from .steps import fold_in as fold_in
from .steps import init as init
from .steps import prepare as prepare
