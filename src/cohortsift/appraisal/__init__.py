"""From a model's predictions and the outcomes to typed figures. It never sees a study."""
