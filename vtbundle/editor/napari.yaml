name: vtbundle
display_name: vtbundle
contributions:
  commands:
    - id: vtbundle.editor
      title: Correct vocal-tract tracings
      python_name: vtbundle.editor.panel:Panel
  widgets:
    - command: vtbundle.editor
      display_name: Editor
