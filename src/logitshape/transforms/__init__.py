"""What to try: the candidates, and the pieces from which users build their own."""

from logitshape.data.profile import Profile
from logitshape.transforms.form import Barrier, Form
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.transform import NotApplicable, Transform

__all__ = ["Barrier", "Form", "Formula", "NotApplicable", "Profile", "Transform", "call", "x"]
