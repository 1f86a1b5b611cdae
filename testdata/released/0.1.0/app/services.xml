<services version="1.0">
  <container id="default" version="1.0"><search/></container>
  <content id="content" version="1.0">
    <redundancy>1</redundancy>
    <documents><document type="doc" mode="index"/></documents>
    <nodes><node hostalias="node" distribution-key="0"/></nodes>
  </content>
</services>
